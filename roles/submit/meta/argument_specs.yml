---
argument_specs:
  main:
    short_description: Submit one job to a deployment
    description: Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_job_id:
        description: The job's id. Up to 43 lower-case letters, digits and inner hyphens.
        type: str
        default: ""
      kueue_job_type:
        description: One of eval-set, human-eval and scan.
        type: str
        default: ""
      kueue_job_subject:
        description: The identity of the user who submits. It is used exactly as given, spaces included.
        type: raw
        default: ""
      kueue_job_template:
        description: The runner's pod template, or just its pod spec.
        type: dict
        default: {}
      kueue_job_priority:
        description: One of low, medium and high. Empty means low for a scan, and medium for the other types.
        type: str
        default: ""
      kueue_job_force:
        description: Whether to accept this one job whatever the guard counts. Unset, the job file may say so.
        type: bool
      kueue_job_email:
        description: The user's address, for an annotation.
        type: str
        default: ""
      kueue_job_human:
        description: Who works on a human-eval. Empty means the subject.
        type: str
        default: ""
      kueue_job_resources:
        description: The ConfigMaps, Secrets and policies that come and go with the job, as a list or as YAML text.
        type: raw
        default: []
      kueue_job_file:
        description: A YAML or JSON file with any of the values above. It is read as data, and never templated.
        type: path
        default: ""
      kueue_submission_guard_enabled:
        description: Whether to limit each subject's outstanding jobs.
        type: bool
        default: false
      kueue_max_outstanding_jobs_per_user:
        description: That limit.
        type: int
        default: 128
      kueue_submission_event_log:
        description: A file to which each rejected or forced decision is appended as one JSON line.
        type: path
        default: ""
      kueue_submission_timeout:
        description: The most seconds to wait for a Lease, and for each step of removing the job that is replaced.
        type: int
        default: 180
      kueue_telemetry_cloudwatch_log_group:
        description: The log group to which the guard's rejected and forced decisions are sent.
        type: str
        default: ""
      kueue_telemetry_cloudwatch_region:
        description: The log group's region. Empty means the ambient one.
        type: str
        default: ""
      kueue_sandbox_cluster_role:
        description: A ClusterRole that a runner gets in its sandbox namespace, in place of the release's own Role.
        type: str
        default: ""
      kueue_sandbox_admission:
        description: Whether Kueue admits each service of a sandbox alone, or the sandbox as a whole.
        type: str
        choices: [service, whole]
        default: service
      kueue_runner_hook:
        description: Whether a runner under admission gets the hook that classifies its sandboxes.
        type: bool
        default: true
      kueue_namespace_prefix:
        description: The start of the deployment's job namespaces' names.
        type: str
        default: inspect
      kueue_label_domain:
        description: The domain of the Job labels.
        type: str
        default: inspect-ai.metr.org
      kueue_name_prefix:
        description: Here, the application name on a job's labels and service account.
        type: str
        default: hawk
      kueue_helm_binary:
        description: The Helm program.
        type: str
        default: helm
