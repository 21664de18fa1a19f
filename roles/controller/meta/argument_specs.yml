---
argument_specs:
  main:
    short_description: Install or upgrade Kueue's controller
    description: Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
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
      kueue_chart_ref:
        description: Where Kueue's chart is. It can also be a folder or an archive.
        type: str
        default: oci://registry.k8s.io/kueue/charts/kueue
      kueue_chart_version:
        description: The chart's exact version. Empty means the installed one, or 0.19.4 on a new cluster.
        type: str
        default: ""
      kueue_allow_untested_version:
        description: Whether to install, or work under, a version of Kueue that this collection does not support.
        type: bool
        default: false
      kueue_integrations:
        description:
          - The kinds that Kueue manages, by kind or by Kueue's framework name.
          - Without it, Job, Pod, StatefulSet and each batch kind that the cluster serves.
        type: list
        elements: str
      kueue_gated_job_kinds:
        description:
          - The kinds that gated_job will dispatch, of Job, RayCluster and TrainJob.
          - It turns on their integrations, and the feature gate AdmissionGatedBy.
        type: list
        elements: str
        default: []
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
      kueue_manifests:
        description: Kueue's own objects, or their text, to apply as they are written. Owners only.
        type: raw
        default: []
      kueue_controller_namespace:
        description: The controller's namespace. Never one that holds runner releases.
        type: str
        default: kueue-system
      kueue_production:
        description: Production gets two replicas and a disruption budget by default.
        type: bool
        default: true
      kueue_controller_replicas:
        description: How many controller Pods run. By default two in production, and otherwise one.
        type: int
      kueue_controller_disruption_budget:
        description:
          - Whether to keep one Pod up while nodes are drained. Needs two replicas.
          - By default it is on in production, unless there is one replica.
        type: bool
      kueue_visibility_api:
        description:
          - Whether to register Kueue's visibility API, which lists the Workloads that wait.
          - With it, no namespace in the cluster finishes deleting while Kueue is down.
        type: bool
        default: false
      kueue_controller_resources:
        description: Merged over requests of 500m and 1536Mi, and limits of 2 and 2Gi.
        type: dict
        default: {}
      kueue_controller_image_repository:
        description: A mirror of the controller's image, without a tag.
        type: str
        default: ""
      kueue_controller_node_selector:
        description: The labels of the nodes that may run the controller.
        type: dict
        default: {}
      kueue_controller_tolerations:
        description: The controller's tolerations.
        type: list
        elements: dict
        default: []
      kueue_controller_priority_class:
        description: The controller's PriorityClass.
        type: str
        default: ""
      kueue_controller_feature_gates:
        description: Kueue's feature gates, each true or false.
        type: dict
        default: {}
      kueue_controller_config:
        description: Merged over Kueue's base configuration.
        type: dict
        default: {}
      kueue_controller_values:
        description: Merged over the chart values. An unknown key warns only at the top and under controllerManager.
        type: dict
        default: {}
      kueue_controller_timeout:
        description: Seconds to wait for the controller, and for the queues.
        type: int
        default: 300
      kueue_controller_lease_seconds:
        description: How long a killed run keeps other runs from the controller.
        type: int
        default: 60
      kueue_helm_binary:
        description: Helm 3 or 4, as a name on the PATH or as a path.
        type: str
        default: helm
      kueue_controller_external:
        description: Whether someone else installed Kueue. Then only the queues are managed. Owners only.
        type: bool
        default: false
      kueue_acknowledge_broken_promises:
        description: What you accept of someone else's Kueue, by the names that a run prints.
        type: list
        elements: str
        default: []
      kueue_backup_path:
        description: The file for Kueue's objects, or a folder for a new file.
        type: path
        default: .
      kueue_confirm_evict_work:
        description: Confirms that running work may be evicted.
        type: bool
        default: false
      kueue_confirm_strand_work:
        description: Confirms that waiting work may be left unable ever to be admitted.
        type: bool
        default: false
      kueue_confirm_exceed_budget:
        description: Confirms that work may run beyond its budget.
        type: bool
        default: false
      kueue_confirm_remove:
        description: Confirms a removal that comes from an empty variable, or that the release is handed over.
        type: bool
        default: false
  recover:
    short_description: Bring back a controller that is down
    description: Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_recover_memory:
        description: A higher memory limit for the controller. The request becomes three quarters of it.
        type: str
        default: ""
      kueue_cluster_owner:
        description: Whether this is the one deployment that owns its cluster.
        type: bool
        default: false
      kueue_production:
        description: Production gets two replicas by default.
        type: bool
        default: true
      kueue_controller_replicas:
        description: How many controller Pods run. By default two in production, and otherwise one.
        type: int
      kueue_controller_timeout:
        description: Seconds to wait for the controller.
        type: int
        default: 300
      kueue_controller_lease_seconds:
        description: How long a killed run keeps other runs from the controller.
        type: int
        default: 60
