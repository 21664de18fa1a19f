---
# Described in roles/variables/meta/argument_specs.yml.
kueue_kubeconfig: ""
kueue_context: ""
kueue_cluster_id: ""
kueue_request_timeout: 30
kueue_run_in_worker: true
kueue_deployment: "{{ inventory_hostname }}"
kueue_reason: ""
kueue_hosts: all
