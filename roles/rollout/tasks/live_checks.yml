---
- name: Run the live checks, unless they are remembered or this is a rehearsal
  gatehouse.kueue.canary:
    deployment: "{{ __kueue.deployment }}"
    image: "{{ __kueue.canary_image }}"
    pod: "{{ __kueue.canary_pod }}"
    sandbox_values: "{{ __kueue.canary_sandbox_values }}"
    outage_drill: "{{ __kueue.canary_outage_drill }}"
    extra_checks: "{{ __kueue.canary_tasks and lookup('ansible.builtin.file', __kueue.canary_tasks) | hash('sha256') }}"
    helm_binary: "{{ __kueue.helm_binary }}"
    timeout: "{{ __kueue.canary_timeout }}"
    lease_seconds: "{{ __kueue.controller_lease_seconds }}"
  register: __kueue_canary
