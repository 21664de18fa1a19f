---
- name: Rehearse in check mode
  check_mode: true
  diff: false
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
  block:
    - name: Rehearse the install
      gatehouse.kueue.controller_release:
        settings: "{{ __kueue }}"
        staging: "{{ __kueue_step.staging or omit }}"
      changed_when: false
      when: __kueue_step.install

    - name: Rehearse the queues
      ansible.builtin.import_role:
        name: gatehouse.kueue.queues
        tasks_from: apply
      vars:
        __kueue_rehearsing: true
      when: __kueue_step.rehearse_queues
