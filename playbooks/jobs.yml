---
- name: List, hold, release, reprioritise or delete the selected jobs
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Require --limit where there are several deployments
      ansible.builtin.import_role:
        name: gatehouse.kueue.common
        tasks_from: named_hosts
      vars:
        __kueue_each_would: each would act on the jobs that it finds
      when: kueue_jobs_action | default('list', true) != 'list'

    - name: Jobs
      ansible.builtin.import_role:
        name: gatehouse.kueue.incident
        tasks_from: jobs
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
