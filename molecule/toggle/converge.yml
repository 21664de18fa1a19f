---
- name: Switch admission on, and submit a Job
  hosts: dev
  gather_facts: false
  tasks:
    - name: Enrol a standing namespace
      ansible.builtin.import_role:
        name: gatehouse.kueue.admission
      vars:
        kueue_namespaces:
          - {name: toggle, role: runner}

    - name: Submit a Job that is too big for the queue
      kubernetes.core.k8s:
        template: job.yml.j2
      vars:
        job_name: before
