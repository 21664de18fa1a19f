---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [replay/main]

- name: Replay on each host that has queues
  vars:
    __kueue_all: "{{ ansible_play_batch | map('extract', hostvars, '__kueue') }}"
    __kueue_owners: "{{ (__kueue_all | selectattr('queues')) + (__kueue_all | rejectattr('queues') | selectattr('manifests')) }}"
  block:
    - name: Require queues # noqa: run-once[task]
      ansible.builtin.fail:
        msg: kueue_queues is set on no host of this run. Declare the queues, or run on the host that owns the cluster.
      when: __kueue_owners | length == 0
      run_once: true

    - name: Replay
      gatehouse.kueue.replay:
        variables: "{{ __kueue }}"
        scenarios: "{{ __kueue.replay_scenarios }}"
        trace: "{{ __kueue.replay_trace or omit }}"
        leave_out: "{{ __kueue.replay_leave_out }}"
        target_wait: "{{ __kueue.replay_target_wait }}"
        save: "{{ __kueue.replay_save or omit }}"
        user_label: "{{ __kueue.user_label }}"
        json: "{{ __kueue.replay_json or omit }}"
        html: "{{ __kueue.replay_html or omit }}"
        file_suffix: >-
          {{ ansible_play_hosts_all | gatehouse.kueue._per_host(hostvars, settings='__kueue') | gatehouse.kueue._file_suffix(inventory_hostname)
             if __kueue_owners | length > 1 else omit }}
      register: __kueue_replay
      when: __kueue.queues | length > 0 or __kueue.manifests is truthy

- name: Publish the result
  ansible.builtin.set_stats:
    data:
      gatehouse_replay: "{{ {inventory_hostname: __kueue_replay.report} }}"
  when: __kueue_replay is not skipped

- name: Report # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "{{ ansible_play_batch | gatehouse.kueue._per_host(hostvars, replay='__kueue_replay') | gatehouse.kueue._report('replay') }}"
  run_once: true
