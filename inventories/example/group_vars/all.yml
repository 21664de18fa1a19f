---
# Tasks run on the control node, with the Python that has the kubernetes package.
ansible_connection: local
ansible_pipelining: true
ansible_python_interpreter: "{{ ansible_playbook_python }}"

kueue_chart_version: "0.19.4"

# Read the known limits in docs/limits.md, then set this to true. Until then a rollout can go as far as the canary.
kueue_acknowledge_limits: false

# Pods that must be admissible. A rollout refuses budgets that could never admit one of them.
kueue_shapes:
  runners:
    - containers:
        - name: runner
          resources:
            requests: {cpu: 2, memory: 16Gi}
  sandboxes:
    - containers:
        - name: service
          resources:
            limits: {cpu: 500m, memory: 2Gi}
        - name: coredns
          resources:
            limits: {cpu: 100m, memory: 128Mi}
