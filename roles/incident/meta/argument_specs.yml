---
argument_specs:
  drain:
    short_description: Wait until no managed work is left
    description: &connection Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_drain_scope:
        description: Whose work to wait for.
        type: str
        choices: [deployment, cluster]
        default: deployment
      kueue_drain_until:
        description: Until no work is left, or until nothing runs or can start while the backlog stays.
        type: str
        choices: [empty, idle]
        default: empty
      kueue_drain_timeout:
        description: The seconds after which the drain fails with what remains. With 0 it looks once.
        type: int
        default: 3600
      kueue_drain_interval:
        description: The seconds between two polls.
        type: int
        default: 5
      kueue_admission_enabled:
        description: Whether admission should be on. If so, a cluster with no trace of the deployment fails the drain.
        type: bool
      kueue_namespace_prefix: &namespace_prefix
        description: The start of the deployment's job namespaces' names.
        type: str
        default: inspect
      kueue_label_domain: &label_domain
        description: The domain of the Job labels.
        type: str
        default: inspect-ai.metr.org
  hold:
    short_description: Stop admission to queues, or open them again
    description: *connection
    options:
      kueue_hold:
        description: Whether the queues are held. False opens them.
        type: bool
        default: true
      kueue_hold_queues:
        description: The queues, as ClusterQueues or as keys of kueue_queues. Empty means all of kueue_queues, and opens them only if that is unambiguous.
        type: list
        elements: str
        default: []
      kueue_cluster_owner:
        description: Whether this deployment owns its cluster. Owners go first.
        type: bool
        default: false
      kueue_confirm_evict_work:
        description: Confirms that running work may be evicted.
        type: bool
        default: false
  delete_job:
    short_description: Remove jobs with their sandboxes, and return their quota
    description: *connection
    options: &named_jobs
      kueue_job_ids:
        description: The exact ids of the jobs.
        type: list
        elements: str
        default: []
      kueue_delete_timeout: &delete_timeout
        description: The most seconds to wait for each step of a removal.
        type: int
        default: 180
      kueue_namespace_prefix: *namespace_prefix
      kueue_label_domain: *label_domain
  stop_job:
    short_description: End jobs gracefully, and keep what a resume needs
    description: *connection
    options: *named_jobs
  jobs:
    short_description: List, hold, release, reprioritise or delete the selected jobs
    description: *connection
    options:
      kueue_jobs_select:
        description: What a job must be, by ids, users, namespaces, queues, kinds, labels, states, causes and older_than. All must match.
        type: dict
        default: {}
      kueue_jobs_action:
        description: What to do with those jobs.
        type: str
        choices: [list, hold, release, priority, delete]
        default: list
      kueue_jobs_priority:
        description: For the action priority, low, medium, high, the name of a WorkloadPriorityClass, or a number.
        type: str
        default: ""
      kueue_jobs_at_most:
        description: An action that would change more jobs is refused.
        type: int
        default: 10
      kueue_jobs_timeout:
        description: The most seconds to wait for Kueue to follow, as by giving back the quota of work that was stopped.
        type: int
        default: 180
      kueue_user_label:
        description: The label or annotation that says whose a job is. Empty means Hawk's label.
        type: str
        default: ""
      kueue_confirm_evict_work:
        description: Confirms that running work may be stopped or evicted.
        type: bool
        default: false
      kueue_confirm_remove:
        description: Confirms that running Pods may be held, which deletes them.
        type: bool
        default: false
      kueue_namespace_prefix: *namespace_prefix
      kueue_label_domain: *label_domain
  janitor:
    short_description: Remove the releases of runners that ended a while ago
    description: *connection
    options:
      kueue_janitor_free_sandboxes:
        description: Whether to delete at once the sandboxes of runners that have ended or died.
        type: bool
        default: true
      kueue_janitor_grace_seconds: &grace
        description: How long a release stays after its runner has ended. A pending release always gets an hour.
        type: int
        default: 3600
      kueue_delete_timeout: *delete_timeout
      kueue_namespace_prefix: *namespace_prefix
      kueue_label_domain: *label_domain
  janitor_schedule:
    short_description: Run the janitor as a CronJob
    description: *connection
    options:
      kueue_janitor_image:
        description: An image with Python 3.11 or newer and the package kubernetes. Without it, the CronJob is removed if that is confirmed.
        type: str
        default: ""
      kueue_janitor_schedule:
        description: When it runs.
        type: str
        default: "*/5 * * * *"
      kueue_janitor_pod:
        description: Laid over its Pod's spec.
        type: dict
        default: {}
      kueue_confirm_remove:
        description: Confirms that the CronJob, or what its Pod was given, may go because the variable is empty.
        type: bool
        default: false
      kueue_janitor_grace_seconds: *grace
      kueue_delete_timeout: *delete_timeout
      kueue_namespace_prefix: *namespace_prefix
      kueue_label_domain: *label_domain
  timekeeper:
    short_description: Do what the rules over time make due now
    description: *connection
    options:
      kueue_cluster_owner:
        description: Whether this is the one deployment that owns its cluster.
        type: bool
        default: false
      kueue_usage_prometheus_url:
        description: Prometheus' address, up to /api/v1. Allowances are counted there.
        type: str
        default: ""
      kueue_usage_prometheus_token:
        description: A bearer token.
        type: str
        default: ""
        no_log: true
      kueue_usage_prometheus_username:
        description: The user, for basic authentication.
        type: str
        default: ""
      kueue_usage_prometheus_password:
        description: That user's password.
        type: str
        default: ""
        no_log: true
      kueue_usage_prometheus_ca_cert:
        description: A PEM file with the authorities to trust, in place of the system's.
        type: path
        default: ""
      kueue_usage_prometheus_tenant:
        description: The value of the header X-Scope-OrgID, for a store with several tenants.
        type: str
        default: ""
      kueue_usage_prometheus_aws_region:
        description: The region of Amazon's managed Prometheus, if its address is not one of Amazon's own.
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
  uninstall:
    short_description: Remove Kueue from the cluster that this deployment owns
    description: *connection
    options:
      kueue_uninstall_confirm:
        description: The owner's name, or the names of several owners.
        type: list
        elements: str
        default: []
      kueue_confirm_remove:
        description: Confirms that other people's flavors, classes and checks may go with Kueue.
        type: bool
        default: false
      kueue_controller_external:
        description: Whether someone else installed Kueue. Then it stays.
        type: bool
        default: false
      kueue_backup_path:
        description: The file for Kueue's objects, or a folder for a new file.
        type: path
        default: .
      kueue_cluster_owner:
        description: Whether this deployment owns its cluster. The others are skipped.
        type: bool
        default: false
      kueue_controller_namespace:
        description: Where to look for Kueue if the cluster's record does not say.
        type: str
        default: kueue-system
      kueue_controller_timeout:
        description: The most seconds to wait for each step.
        type: int
        default: 300
      kueue_controller_lease_seconds:
        description: How long the controller's Lease outlives a run that was killed.
        type: int
        default: 60
      kueue_helm_binary:
        description: The Helm program.
        type: str
        default: helm
