---
- name: Change the quotas of each owner
  when: __kueue_step.quotas
  block:
    - name: Change the quotas
      ansible.builtin.import_role:
        name: gatehouse.kueue.queues
        tasks_from: apply
      vars:
        __kueue_quotas_only: true

    - name: Publish the result
      ansible.builtin.set_stats:
        data:
          gatehouse_budgets: "{{ {inventory_hostname: __kueue_result} }}"
      vars:
        __kueue_result:
          cluster: "{{ __kueue_queues.cluster }}"
          changed: "{{ __kueue_queues.changed }}"
          queues: "{{ __kueue_queues.queues }}"
          excess: "{{ __kueue_queues.excess }}"

    - name: Report
      ansible.builtin.debug:
        msg: "{{ __kueue_queues | gatehouse.kueue.budget_lines(ansible_check_mode) }}"
