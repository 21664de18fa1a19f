---
- name: Check the variables
  ansible.builtin.import_role:
    name: gatehouse.kueue.common
  vars:
    __kueue_entry_points: [incident/uninstall]

- name: Refuse a run without an owner
  ansible.builtin.fail:
    msg: >-
      kueue_cluster_owner is false for {{ ansible_play_hosts | join(', ') }}, and only its owner can remove Kueue from
      a cluster. Name the owner in --limit.
  when: ansible_play_hosts | map('extract', hostvars, ['__kueue', 'cluster_owner']) is not any

- name: Uninstall, and report either way
  when: __kueue.cluster_owner
  block:
    - name: Remove Kueue
      gatehouse.kueue.uninstall:
        deployment: "{{ __kueue.deployment }}"
        confirm: "{{ __kueue.uninstall_confirm }}"
        backup_path: "{{ __kueue.backup_path }}"
        controller_namespace: "{{ __kueue.controller_namespace }}"
        controller_external: "{{ __kueue.controller_external }}"
        timeout: "{{ __kueue.controller_timeout }}"
        lease_seconds: "{{ __kueue.controller_lease_seconds }}"
        helm_binary: "{{ __kueue.helm_binary }}"
      register: __kueue_outcome
  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
      vars:
        __kueue_playbook: uninstall
