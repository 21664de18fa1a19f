---
argument_specs:
  connection:
    short_description: Check the variables, and work out how to reach the cluster (private)
    description: The variables that every role and playbook takes.
    options:
      kueue_kubeconfig:
        description: The kubeconfig, as a path, several paths, or a mapping. Empty means the ambient one.
        type: raw
        default: ""
      kueue_context:
        description: The kubeconfig context. Empty means the current one. If the kubeconfig has several, nothing is changed without this or O(kueue_cluster_id).
        type: str
        default: ""
      kueue_cluster_id:
        description: If set, the UID that the cluster's kube-system namespace must have.
        type: str
        default: ""
      kueue_request_timeout:
        description: How many seconds to wait for one reply from the API server before trying again.
        type: int
        default: 30
      kueue_run_in_worker:
        description: Whether a module that would run in Ansible's own Python is called in its worker, which is faster.
        type: bool
        default: true
      kueue_deployment:
        description: The deployment's name, and the namespace of its Helm releases. The default is the host's name.
        type: str
      kueue_hosts:
        description: The host pattern that the playbooks run on. Give it with -e.
        type: raw
        default: all
