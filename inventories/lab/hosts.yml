---
# Drives the local cluster: run `make lab` and `. .lab/env` first.
all:
  vars:
    ansible_connection: local
    ansible_pipelining: true
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    kueue_context: lab
    kueue_production: false
    kueue_admission_enabled: true
    kueue_acknowledge_limits: true
    kueue_chart_ref: "{{ lookup('ansible.builtin.env', 'KUEUE_LAB_CHART_REF') }}"
    kueue_chart_version: "{{ lookup('ansible.builtin.env', 'KUEUE_LAB_CHART_VERSION') }}"
  hosts:
    staging:
      kueue_cluster_owner: true
      kueue_enabled: true
      kueue_queues:
        runners: {cpu: 4, memory: 8Gi}
        sandboxes: {cpu: 4, memory: 8Gi}
      kueue_shapes:
        runners:
          - containers:
              - name: runner
                resources:
                  requests: {cpu: 1, memory: 2Gi}
        sandboxes:
          - containers:
              - name: service
                resources:
                  requests: {cpu: 600m, memory: 2176Mi}
    dev:
      kueue_namespace_prefix: dev
