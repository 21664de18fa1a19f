---
- name: Roll back
  ansible.builtin.import_playbook: gatehouse.kueue.rollback

- name: Submit the same Job again
  hosts: dev
  gather_facts: false
  tasks:
    - name: Submit a Job that is too big for the queue
      kubernetes.core.k8s:
        template: job.yml.j2
      vars:
        job_name: after
