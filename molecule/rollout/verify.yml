---
- name: Verify the rollout
  hosts: all
  gather_facts: false
  tasks:
    - name: Read the controller's health
      gatehouse.kueue.controller_info:
      register: controller

    - name: Read the deployment's record
      gatehouse.kueue.deployment_info:
        deployment: "{{ inventory_hostname }}"
      register: deployment

    - name: Kueue is healthy, its queues are published, and admission is on
      ansible.builtin.assert:
        that:
          - controller.healthy
          - controller.version == kueue_chart_version
          - deployment.owner == 'staging'
          - deployment.destinations.cluster_queues.runners == 'hawk-runners'
          - deployment.passed_stages.keys() | sort == ['canary', 'install']
          - deployment.admission_enabled
