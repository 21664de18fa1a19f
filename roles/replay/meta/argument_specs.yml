---
argument_specs:
  main:
    short_description: Play past work through the queues, and through alternatives to them
    description:
      - With a trace it needs no cluster. A host without queues is left out.
      - Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_replay_trace:
        description: A CSV file of jobs. Without it, the cluster's finished Workloads are played.
        type: path
        default: ""
      kueue_replay_scenarios:
        description: The alternatives, each with a name and the variables that replace the inventory's.
        type: raw
        default: []
      kueue_replay_leave_out:
        description: Queues and namespaces whose jobs are not played.
        type: list
        elements: str
        default: []
      kueue_replay_target_wait:
        description: Find quotas at which nine in ten jobs of each queue start within this time, such as 30m.
        type: str
        default: ""
      kueue_replay_save:
        description: A trace file to add the cluster's finished Workloads to.
        type: path
        default: ""
      kueue_replay_json:
        description: A file to write the figures to, as JSON.
        type: path
        default: ""
      kueue_replay_html:
        description: A file to write a page with plots to.
        type: path
        default: ""
      kueue_user_label:
        description: The label or annotation that says whose a job is. Empty means Hawk's label.
        type: str
        default: ""
      kueue_queues:
        description: The quota of each queue, how it is shared, and its flavors and checks. Owners only.
        type: dict
        default: {}
      kueue_flavors:
        description: For each flavor that queues list by name, the labels, taints and topology of its nodes. Owners only.
        type: dict
        default: {}
      kueue_cohorts:
        description: For each cohort that has any, its parent, its own quota and its weight. Owners only.
        type: dict
        default: {}
      kueue_quota_windows:
        description: Times in which some queues have other quotas, each once or every week. Owners only.
        type: list
        elements: dict
        default: []
      kueue_manifests:
        description: Kueue's own objects, or their text, to apply as they are written. Owners only.
        type: raw
        default: []
      kueue_priority_classes:
        description: Further priority classes, each with a value and the namespaces that may use it. Owners only.
        type: dict
        default: {}
      kueue_name_prefix:
        description: The start of the names of queues, classes, the flavor and namespace labels.
        type: str
        default: hawk
      kueue_namespaces:
        description: Its standing namespaces, each with a name, a queue or a role, and optionally services.
        type: list
        elements: dict
        default: []
      kueue_chart_version:
        description: The chart's exact version. Empty means the installed one, or 0.19.4 on a new cluster.
        type: str
        default: ""
      kueue_controller_config:
        description: Merged over Kueue's base configuration.
        type: dict
        default: {}
      kueue_controller_feature_gates:
        description: Kueue's feature gates, each true or false.
        type: dict
        default: {}
