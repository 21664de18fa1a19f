---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [sizing/main]

- name: Refuse a run without an owner
  ansible.builtin.fail:
    msg: >-
      kueue_cluster_owner is false for {{ ansible_play_hosts | join(', ') }}, and only its owner may load a cluster's
      controller. Name the owner in --limit.
  when: ansible_play_hosts | map('extract', hostvars, ['__kueue', 'cluster_owner']) is not any

- name: Size, and report either way
  when: __kueue.cluster_owner
  vars:
    __kueue_summary: "{{ __kueue_outcome | gatehouse.kueue._result('incident', check_mode=ansible_check_mode) }}"
  block:
    - name: Measure the controller under a backlog
      gatehouse.kueue.sizing:
        deployment: "{{ __kueue.deployment }}"
        production: "{{ __kueue.production }}"
        confirm: "{{ __kueue.sizing_confirm }}"
        jobs: "{{ __kueue.sizing_jobs }}"
        pods: "{{ __kueue.sizing_pods }}"
        namespaces: "{{ __kueue.sizing_namespaces }}"
        hold_seconds: "{{ __kueue.sizing_hold_seconds }}"
        restart: "{{ __kueue.sizing_restart }}"
        healthy_seconds: "{{ __kueue.sizing_healthy_seconds }}"
        clean_up_only: "{{ __kueue.sizing_clean_up_only }}"
        timeout: "{{ __kueue.sizing_timeout }}"
        interval: "{{ __kueue.sizing_interval }}"
        canary_image: "{{ __kueue.canary_image }}"
        canary_pod: "{{ __kueue.canary_pod }}"
        canary_sandbox_values: "{{ __kueue.canary_sandbox_values }}"
        canary_timeout: "{{ __kueue.canary_timeout }}"
        helm_binary: "{{ __kueue.helm_binary }}"
        lease_seconds: "{{ __kueue.controller_lease_seconds }}"
      register: __kueue_outcome
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_sizing: "{{ {inventory_hostname: __kueue_summary} }}"

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_summary | gatehouse.kueue._report('sizing') }}"
