---
# Described in roles/controller/meta/argument_specs.yml.
kueue_cluster_owner: false
kueue_enabled: false
kueue_name_prefix: hawk
kueue_chart_ref: oci://registry.k8s.io/kueue/charts/kueue
kueue_chart_version: ""
kueue_allow_untested_version: false
kueue_integrations: null
kueue_gated_job_kinds: []
kueue_controller_namespace: kueue-system
kueue_controller_replicas: null
kueue_controller_disruption_budget: null
kueue_visibility_api: false
kueue_controller_resources: {}
kueue_controller_image_repository: ""
kueue_controller_node_selector: {}
kueue_controller_tolerations: []
kueue_controller_priority_class: ""
kueue_controller_feature_gates: {}
kueue_controller_config: {}
kueue_controller_values: {}
kueue_controller_timeout: 300
kueue_controller_lease_seconds: 60
kueue_helm_binary: helm
kueue_controller_external: false
kueue_acknowledge_broken_promises: []
kueue_recover_memory: ""
