---
argument_specs:
  main:
    short_description: Create the shared queues from budgets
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
      kueue_queues:
        description: The quota and settings of each queue. M(gatehouse.kueue.queues) lists their keys. Owners only.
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
      kueue_guardrails:
        description:
          - Whether the cluster objects to work and queues that break the rules. One of off, warn and deny.
          - Without it, only classes are kept for their namespaces.
        type: raw
      kueue_shapes:
        description: For each queue, the pod specs or manifests that must be admissible.
        type: dict
        default: {}
      kueue_controller_timeout:
        description: Seconds to wait for the controller, and for the queues.
        type: int
        default: 300
      kueue_controller_external:
        description: Whether someone else installed Kueue. Then only the queues are managed. Owners only.
        type: bool
        default: false
      kueue_timekeeper:
        description:
          - With V(auto), the cluster gets the timekeeper's CronJob if it has a rule over time, or kueue_status_publish.
          - With V(cron_job) it always does. With V(external) it never does, and you run the playbook timekeeper.
        type: str
        choices: [auto, cron_job, external]
        default: auto
      kueue_timekeeper_image:
        description: The CronJob's image. It needs python3 3.11 or newer and the time zone database, and no package.
        type: str
        default: python:3.13-slim
      kueue_timekeeper_minutes:
        description: The minutes from one pass of the timekeeper to the next, from 1 to 30.
        type: int
        default: 1
      kueue_timekeeper_pod:
        description: Laid over the spec of the timekeeper's Pods, for a placement or an image pull secret.
        type: dict
        default: {}
      kueue_timekeeper_prometheus_url:
        description: Prometheus' address for the CronJob, if that is not kueue_usage_prometheus_url.
        type: str
        default: ""
      kueue_usage_prometheus_url:
        description: Prometheus' address, up to /api/v1. Allowances are counted there.
        type: str
        default: ""
      kueue_usage_prometheus_username:
        description: The user, for basic authentication.
        type: str
        default: ""
      kueue_usage_prometheus_tenant:
        description: The value of the header X-Scope-OrgID, for a store with several tenants.
        type: str
        default: ""
      kueue_usage_labels:
        description: The labels of one cluster's series, where Prometheus holds several clusters.
        type: dict
        default: {}
      kueue_status_publish:
        description: Write on each waiting job, as an Event, why it waits, its position and its expected start.
        type: bool
        default: false
      kueue_status_publish_limit:
        description: The most Events that one run writes on waiting jobs.
        type: int
        default: 200
      kueue_adopt_queues:
        description: Whether to take over queues and classes that someone else created under these names.
        type: bool
        default: false
      kueue_confirm_overwrite_quotas:
        description: Confirms that a quota or another field which was set by hand may be overwritten.
        type: bool
        default: false
      kueue_confirm_evict_work:
        description: Confirms that running work may be evicted.
        type: bool
        default: false
      kueue_confirm_remove:
        description: Confirms a removal that comes from an empty variable, or of what a person made or held.
        type: bool
        default: false
      kueue_confirm_strand_work:
        description: Confirms that waiting work may be left unable ever to be admitted.
        type: bool
        default: false
      kueue_confirm_exceed_budget:
        description: Confirms that new flavors may admit work beside what still runs in the old ones.
        type: bool
        default: false
