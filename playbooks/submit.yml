---
- name: Submit a job
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  connection: local
  gather_facts: false
  tasks:
    - name: Refuse to submit to a whole inventory by accident
      ansible.builtin.fail:
        msg: >-
          The inventory has several deployments, and each would run this job.
          Name the one that you mean, as in --limit {{ ansible_play_hosts_all | first }}.
      when: ansible_play_hosts_all | length > 1 and ansible_limit is undefined and kueue_hosts | default('all') == 'all'

    - name: Submit
      ansible.builtin.import_role:
        name: gatehouse.kueue.submit
        rolespec_validate: false # The role checks its variables itself, with a shorter message.
