---
- name: Create the shared queues and publish them
  gatehouse.kueue.queues:
    deployment: "{{ __kueue.deployment }}"
    queues: "{{ __kueue.queues }}"
    name_prefix: "{{ __kueue.name_prefix }}"
    timeout: "{{ __kueue.controller_timeout }}"
  module_defaults:
    group/gatehouse.kueue.all: "{{ __kueue_connection }}"
