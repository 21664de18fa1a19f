---
argument_specs:
  main:
    short_description: Create the shared queues from budgets
    description: Also takes kueue_kubeconfig, kueue_context, kueue_cluster_id and kueue_deployment.
    options:
      kueue_cluster_owner:
        description: Whether this is the one deployment that owns its cluster.
        type: bool
        default: false
      kueue_enabled:
        description: Whether to install Kueue and the queues. Owners only.
        type: bool
        default: false
      kueue_name_prefix:
        description: The start of the names of queues, classes, the flavor and namespace labels.
        type: str
        default: hawk
      kueue_queues:
        description: The budgets of runners and sandboxes. Owners only.
        type: dict
        default: {}
      kueue_shapes:
        description: For each partition, the pod specs or manifests that must be admissible.
        type: dict
        default: {}
      kueue_controller_timeout:
        description: Seconds to wait for the controller, and for the queues.
        type: int
        default: 300
