---
kueue_context: production
# Refuse any other cluster, whatever its context is called. To find the id:
#   kubectl get namespace kube-system -o jsonpath='{.metadata.uid}'
# kueue_cluster_id: 00000000-0000-0000-0000-000000000000

kueue_cluster_owner: true
kueue_enabled: true

kueue_queues:
  runners: {cpu: 64, memory: 512Gi}
  sandboxes: {cpu: 400, memory: 1600Gi, ephemeral-storage: 4Ti, nvidia.com/gpu: 8}
kueue_account_limits: {vcpus: 1024, gpus: 8, subnet_addresses: 4000}

kueue_admission_enabled: true
# A team's long-lived namespace, whose Jobs come from kubectl or CI.
kueue_namespaces:
  - {name: research, role: runner}
# Hawk submits here and has a switch of its own, so a rollback asks for confirmation that it is off.
kueue_external_submitter: true
