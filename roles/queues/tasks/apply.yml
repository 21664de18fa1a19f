---
- name: Bring the shared queues in line with the budgets
  gatehouse.kueue.queues:
    deployment: "{{ __kueue.deployment }}"
    queues: "{{ __kueue.queues }}"
    cohorts: "{{ __kueue.cohorts }}"
    quota_windows: "{{ __kueue.quota_windows }}"
    at: "{{ __kueue.plan_at | default('') or omit }}"
    priority_classes: "{{ __kueue.priority_classes }}"
    manifests: "{{ __kueue.manifests }}"
    guardrails: "{{ __kueue.guardrails }}"
    namespaces: "{{ __kueue_part.listed_namespaces | default({}) }}"
    name_prefix: "{{ __kueue.name_prefix }}"
    quotas_only: "{{ __kueue_quotas_only | default(false) }}"
    after_controller: "{{ 'chart_ref' in __kueue and not __kueue.controller_external }}"
    timekeeper: "{{ __kueue.timekeeper }}"
    timekeeper_image: "{{ __kueue.timekeeper_image }}"
    timekeeper_minutes: "{{ __kueue.timekeeper_minutes }}"
    timekeeper_pod: "{{ __kueue.timekeeper_pod }}"
    status_publish: "{{ __kueue.status_publish }}"
    status_publish_limit: "{{ __kueue.status_publish_limit }}"
    adopt: "{{ __kueue.adopt_queues }}"
    timeout: "{{ __kueue.controller_timeout }}"
  register: __kueue_queues
