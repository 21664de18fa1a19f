---
argument_specs:
  main:
    short_description: Check a host's variables, and ask no cluster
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
      kueue_reason:
        description: Why a change is made. The log keeps it, and so do a toggle and a hold. Give it with -e.
        type: str
        default: ""
      kueue_hosts:
        description: The host pattern that the playbooks run on. Give it with -e.
        type: raw
        default: all
  rollout:
    short_description: The variables of the playbook rollout
    description:
      - It also takes those of the roles controller, queues, admission and telemetry.
      - This is a reference, and no file for tasks_from.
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
      kueue_aws_region:
        description: Ask AWS in this region for the vcpus and subnet_addresses that kueue_account_limits leaves out.
        type: str
        default: ""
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
  plan:
    short_description: The variables of the playbook plan
    description:
      - It also takes all that the playbook rollout takes.
      - This is a reference, and no file for tasks_from.
    options:
      kueue_plan_at:
        description: The moment to plan for, such as 2027-03-05T18:00:00+01:00. Empty means now.
        type: str
        default: ""
      kueue_plan_jobs:
        description: Files with manifests of jobs. The plan says what would become of each if it were submitted now.
        type: list
        elements: path
        default: []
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
