---
- name: Switch off what this failed run switched on
  gatehouse.kueue.deployment:
    deployment: "{{ __kueue.deployment }}"
    cluster_id: "{{ __kueue_seen.cluster_id }}"
    state: disabled
    reason: a gate of the rollout failed
  register: __kueue_undo
  when:
    - not __kueue_going
    - __kueue_toggle.switched_on | default(false) or __kueue_canary_switched_on | default(false)

- name: Sum up # noqa: run-once[task]
  run_once: true
  vars:
    __kueue_result: >-
      {{ __kueue_agenda.expand_waves.hosts
         | gatehouse.kueue._per_host(hostvars,
             settings='__kueue', seen='__kueue_seen', validation='__kueue_validation', live_checks='__kueue_canary',
             toggle='__kueue_toggle', undo='__kueue_undo', failure='__kueue_failure',
             install='__kueue_began_install', validate='__kueue_began_validate',
             canary='__kueue_began_canary', expand='__kueue_began_expand')
         | gatehouse.kueue._result('rollout', __kueue_agenda, active_hosts=ansible_play_hosts, check_mode=ansible_check_mode) }}
  block:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_rollout: "{{ __kueue_result }}"
        aggregate: false

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_result | gatehouse.kueue._report('rollout') }}"

- name: Fail where a gate failed
  ansible.builtin.fail:
    msg: "Stage {{ __kueue_failure.stage }} failed. {{ __kueue_failure.msg }}"
  when: __kueue_failure is defined
