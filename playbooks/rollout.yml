---
- name: Check everything before the first write
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Preflight
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: preflight
      vars:
        __kueue_playbook: rollout

    - name: Rehearse
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: rehearse

- name: Install, validate and canary, production clusters last
  hosts: "{{ hostvars['localhost']['__kueue_run'].agenda.cluster_waves.hosts | default('all') }}"
  serial: "{{ hostvars['localhost']['__kueue_run'].agenda.cluster_waves.serial | default(0) }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: One wave of clusters
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: cluster_wave

- name: Expand in batches, production last
  hosts: "{{ hostvars['localhost']['__kueue_run'].agenda.expand_waves.hosts | default('all') }}"
  serial: "{{ hostvars['localhost']['__kueue_run'].agenda.expand_waves.serial | default(0) }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: One batch of deployments
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: expand_wave

- name: Finish
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  strategy: linear
  gather_facts: false
  tasks:
    - name: Undo after a failure, and report
      ansible.builtin.import_role:
        name: gatehouse.kueue.rollout
        tasks_from: finish
