---
argument_specs:
  variables:
    short_description: The stages of the rollout playbook (private)
    description: Also takes kueue_kubeconfig, kueue_context, kueue_cluster_id and kueue_deployment.
    options:
      kueue_production:
        description: Production goes last, and is never the canary.
        type: bool
        default: true
      kueue_acknowledge_limits:
        description: Whether the operator has read the known limits. The expand stage needs it.
        type: bool
        default: false
      kueue_rollout_stage:
        description: The last stage to run.
        type: str
        choices: [install, validate, canary, expand]
        default: expand
      kueue_rollout_batch_size:
        description: How many deployments the expand stage switches at once.
        type: int
        default: 5
      kueue_account_limits:
        description: The cloud account's ceilings, under vcpus, gpus and subnet_addresses.
        type: dict
        default: {}
      kueue_node_autoscaler:
        description: Whether something adds nodes that is neither Karpenter nor detected as the Cluster Autoscaler.
        type: bool
        default: false
      kueue_canary_image:
        description: An image that idles, for the canary's Pods.
        type: str
        default: registry.k8s.io/pause:3.10
      kueue_canary_pod:
        description: Merged over the spec of each canary Pod.
        type: dict
        default: {}
      kueue_canary_sandbox_values:
        description: Merged over the chart values of the canary's sandbox.
        type: dict
        default: {}
      kueue_canary_outage_drill:
        description: Whether the canary also stops the controller for a moment.
        type: bool
        default: false
      kueue_canary_tasks:
        description: A task file of your own checks, in the working folder or beside the inventory.
        type: path
        default: ""
      kueue_canary_timeout:
        description: Seconds to wait for each step of the canary.
        type: int
        default: 300
  plan_variables:
    short_description: The plan playbook (private)
    description: Also takes all that the rollout playbook takes.
    options:
      kueue_plan_json:
        description: A file to write the plan to, as JSON.
        type: path
        default: ""
      kueue_plan_fail_on_changes:
        description: Fail if a rollout would change anything, which makes the plan a drift check.
        type: bool
        default: false
      kueue_plan_offline:
        description: Check only the inventory, and ask no cluster.
        type: bool
        default: false
