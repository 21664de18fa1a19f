---
# Drives the lab that has a real node. Its images are made from local files, and it has few CPUs.
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    kueue_context: lab
    kueue_production: false
    kueue_admission_enabled: true
    kueue_acknowledge_limits: true
    kueue_chart_ref: "{{ lookup('ansible.builtin.env', 'KUEUE_LAB_CHART_REF') }}"
    kueue_chart_version: "{{ lookup('ansible.builtin.env', 'KUEUE_LAB_CHART_VERSION') }}"
    kueue_canary_image: lab.invalid/shell:1
    kueue_canary_sandbox_values: {corednsImage: "lab.invalid/coredns:1"}
  hosts:
    staging:
      kueue_cluster_owner: true
      kueue_enabled: true
      kueue_controller_image_repository: lab.invalid/kueue
      kueue_controller_resources:
        requests: {cpu: 100m}
      kueue_controller_values:
        controllerManager:
          manager:
            image: {tag: "v{{ kueue_chart_version | regex_replace('^v', '') }}", pullPolicy: Never}
      kueue_queues:
        runners: {cpu: 500m, memory: 2Gi}
        sandboxes: {cpu: 1, memory: 2Gi}
