---
argument_specs:
  main:
    short_description: Show the queues, who holds them, and why work waits
    description: Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_job_ids:
        description: Explain these jobs and their sandbox services. A plain Job is namespace/name.
        type: list
        elements: str
        default: []
      kueue_job_subject:
        description: Explain the jobs of this user.
        type: raw
        default: ""
      kueue_user_label:
        description: The label or annotation that says whose a job is. Empty means Hawk's label.
        type: str
        default: ""
      kueue_status_until:
        description: First watch kueue_job_ids until they have come this far.
        type: str
        choices: ["", admitted, running, finished]
        default: ""
      kueue_status_timeout:
        description: Seconds to watch.
        type: int
        default: 3600
      kueue_status_queues:
        description: The only queues to print, each in full. The files and the published result always have all.
        type: list
        elements: str
        default: []
      kueue_status_top:
        description: How many holders and waits to list for each queue.
        type: int
        default: 5
      kueue_status_changes:
        description: How many of the latest changes to show. With 0 the log is not read.
        type: int
        default: 5
      kueue_status_forecast:
        description: Say where waiting work stands, and when it should start. For named jobs, that reads the Workloads that share their quota.
        type: bool
        default: true
      kueue_status_publish:
        description: Write on each waiting job, as an Event, why it waits, its position and its expected start.
        type: bool
        default: false
      kueue_status_publish_limit:
        description: The most Events that one run writes on waiting jobs.
        type: int
        default: 200
      kueue_status_cache_url:
        description: A Valkey or Redis server that keeps the status of named jobs for five seconds, such as valkeys://cache:6379/0.
        type: str
        default: ""
        no_log: true
      kueue_status_json:
        description: A file to write the status to, as JSON.
        type: path
        default: ""
      kueue_status_html:
        description: A file to write the status to, as one HTML page.
        type: path
        default: ""
      kueue_node_autoscaler: &node_autoscaler
        description: Whether something adds nodes that is neither Karpenter nor detected as the Cluster Autoscaler.
        type: bool
        default: false
  doctor:
    short_description: Examine the whole installation, and fail on a fault
    description: Also takes the variables of the roles controller, queues, admission and telemetry, to compare with.
    options:
      kueue_node_autoscaler: *node_autoscaler
      kueue_doctor_fail_on:
        description: With V(installation), a fault of someone's work, such as a bad image, is reported and fails nothing.
        type: str
        choices: [any, installation]
        default: any
