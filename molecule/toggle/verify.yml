---
- name: Verify the toggle
  hosts: dev
  gather_facts: false
  tasks:
    - name: Read the Jobs
      kubernetes.core.k8s_info:
        api_version: batch/v1
        kind: Job
        namespace: toggle
      register: jobs

    - name: The Job from before the rollback still waits, and the one from after it does not
      ansible.builtin.assert:
        that:
          - jobs.resources | map(attribute='metadata.name') == ['after', 'before']
          - jobs.resources | map(attribute='spec.suspend') == [false, true]
