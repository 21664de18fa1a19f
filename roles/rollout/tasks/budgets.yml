---
- name: Change the quotas of each owner
  module_defaults:
    group/gatehouse.kueue.all:
      cluster_id: "{{ __kueue_seen.cluster_id }}"
  when: __kueue_part.changes_quotas
  block:
    - name: Change the quotas
      ansible.builtin.import_role:
        name: gatehouse.kueue.queues
        tasks_from: apply
        rolespec_validate: false # The preflight has checked the variables.
      vars:
        __kueue_quotas_only: true

    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_budgets: "{{ {inventory_hostname: __kueue_queues | gatehouse.kueue._result('budgets')} }}"

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_queues | gatehouse.kueue._report('budget', check_mode=ansible_check_mode) }}"
