---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [controller/recover]

- name: Refuse a run without an owner
  ansible.builtin.fail:
    msg: >-
      kueue_cluster_owner is false for {{ ansible_play_hosts | join(', ') }}, and only its owner looks after a
      cluster's controller. Name the owner in --limit.
  when: ansible_play_hosts | map('extract', hostvars, ['__kueue', 'cluster_owner']) is not any

- name: Recover, and publish the outcome either way
  when: __kueue.cluster_owner
  block:
    - name: Find out why the controller is down, and bring it back
      gatehouse.kueue.controller_recovery:
        deployment: "{{ __kueue.deployment }}"
        memory: "{{ __kueue.recover_memory or omit }}"
        replicas: "{{ __kueue.wanted_replicas }}"
        timeout: "{{ __kueue.controller_timeout }}"
        lease_seconds: "{{ __kueue.controller_lease_seconds }}"
      register: __kueue_recovery

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_recovery | gatehouse.kueue._report('recovery', __kueue.recover_memory, check_mode=ansible_check_mode) }}"
  always:
    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_recover: "{{ {inventory_hostname: __kueue_recovery | gatehouse.kueue._result('recover')} }}"
