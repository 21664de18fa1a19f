---
# Three teams that share 16 GPUs. docs/teams.md walks through it.
all:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  hosts:
    gpus: # If your kubeconfig has several contexts, name this cluster's in kueue_context.
      kueue_cluster_owner: true
      kueue_enabled: true
      kueue_admission_enabled: true
      kueue_acknowledge_limits: true # They are in docs/limits.md.
