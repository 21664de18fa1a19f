---
DOCUMENTATION:
  name: _stages_begun
  short_description: List the stages of a rollout that a host has begun
  version_added: 0.3.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the collection's roles.
  options:
    _input:
      description: For each stage, the result of the task that includes it, or null.
      type: dict
      required: true

EXAMPLES: |
  value: "{{ includes | gatehouse.kueue._stages_begun }}"

RETURN:
  _value:
    description: The stages, in order.
    type: list
