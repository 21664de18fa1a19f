---
kueue_context: staging
kueue_production: false
kueue_admission_enabled: true
# Each deployment's job namespaces start with its own name.
kueue_namespace_prefix: "{{ inventory_hostname }}"
