---
argument_specs:
  main:
    short_description: Switch a deployment's admission on or off
    description: Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
    options:
      kueue_admission_enabled: &admission_enabled
        description: Whether this deployment's new work queues. Without it, admission stays off, and a deployment that is on is refused.
        type: bool
      kueue_namespaces: &namespaces
        description: Its standing namespaces, each with a name, a queue or a role, and optionally services.
        type: list
        elements: dict
        default: []
      kueue_local_queue:
        description: The LocalQueue in standing namespaces. The name default also catches work that names no queue.
        type: str
        default: default
      kueue_projects:
        description: For each shared namespace of kueue_namespaces, the list of projects that get a LocalQueue there.
        type: dict
        default: {}
      kueue_project_queue_template:
        description: The name of a project's LocalQueue.
        type: str
        default: ma-{project}
      kueue_project_queue_overrides:
        description: For some projects, a LocalQueue name that takes the template's place.
        type: dict
        default: {}
      kueue_namespace_prefix:
        description: The start of its job namespaces' names.
        type: str
        default: inspect
      kueue_label_domain:
        description: The domain of the Job labels.
        type: str
        default: inspect-ai.metr.org
      kueue_external_submitter:
        description: Whether another system creates its job namespaces, with a switch of its own.
        type: bool
        default: false
      kueue_resume_after_rollback:
        description: The id of the rollback that this run may lift, or several ids.
        type: list
        elements: str
        default: []
      kueue_reason:
        description: Why the toggle changes. It is stored with it.
        type: str
        default: ""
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
        description: Confirms a removal that comes from an empty variable, or of what a person made or held.
        type: bool
        default: false
  expected:
    short_description: What a rollback expects to find
    description: Private to the entry point rollback, which a fault in these variables does not stop.
    options:
      kueue_admission_enabled: *admission_enabled
      kueue_namespaces: *namespaces
  rollback:
    short_description: Switch admission off, keep it off, and report what remains
    description:
      - Also takes kueue_kubeconfig, kueue_context and the others that the role gatehouse.kueue.variables describes.
      - With kueue_admission_enabled, it fails in a cluster that has no trace of the deployment.
    options:
      kueue_external_submitter:
        description: Whether another system creates its job namespaces, with a switch of its own.
        type: bool
        default: false
      kueue_confirm_external_submitter_off:
        description: Confirms that the external submitter's own switch is off.
        type: bool
        default: false
      kueue_reason:
        description: Why the toggle changes. It is stored with it.
        type: str
        default: ""
