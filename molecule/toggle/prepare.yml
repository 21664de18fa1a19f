---
- name: Install Kueue and the queues
  hosts: staging
  gather_facts: false
  roles:
    - gatehouse.kueue.controller
    - gatehouse.kueue.queues
