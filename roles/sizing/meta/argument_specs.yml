---
argument_specs:
  main:
    short_description: Measure the controller under a backlog, and recommend its memory
    description: Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_sizing_jobs:
        description: How many suspended Jobs to park.
        type: int
        default: 100
      kueue_sizing_pods:
        description: How many gated Pods to park.
        type: int
        default: 9900
      kueue_sizing_namespaces:
        description: How many namespaces to spread them over, half for each kind.
        type: int
        default: 200
      kueue_sizing_hold_seconds:
        description: How long to hold the backlog.
        type: int
        default: 1200
      kueue_sizing_restart:
        description: Whether to restart the controller under the backlog.
        type: bool
        default: true
      kueue_sizing_healthy_seconds:
        description: How long the controller must stay healthy once the backlog has gone.
        type: int
        default: 600
      kueue_sizing_confirm:
        description: The owners whose clusters may be loaded although they have production.
        type: list
        elements: str
        default: []
      kueue_sizing_clean_up_only:
        description: Only remove what a killed run left.
        type: bool
        default: false
      kueue_sizing_timeout:
        description: The seconds after which a step that gets no further fails.
        type: int
        default: 600
      kueue_sizing_interval:
        description: The seconds between two lines of progress.
        type: int
        default: 10
      kueue_cluster_owner:
        description: Whether this deployment owns its cluster. The others are skipped.
        type: bool
        default: false
      kueue_production:
        description: If any deployment of a cluster is production, its owner must be named in kueue_sizing_confirm.
        type: bool
        default: true
      kueue_canary_image:
        description: An image that idles, for the Pods of the admission checks.
        type: str
        default: registry.k8s.io/pause:3.10
      kueue_canary_pod:
        description: Merged over the spec of each Pod, in the checks and in the backlog.
        type: dict
        default: {}
      kueue_canary_sandbox_values:
        description: Merged over the chart values of the checks' sandbox.
        type: dict
        default: {}
      kueue_canary_timeout:
        description: Seconds to wait for each of the checks.
        type: int
        default: 300
      kueue_helm_binary:
        description: The Helm program.
        type: str
        default: helm
      kueue_controller_lease_seconds:
        description: How long a Lease outlives a run that was killed.
        type: int
        default: 60
