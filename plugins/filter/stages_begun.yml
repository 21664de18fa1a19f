---
DOCUMENTATION:
  name: stages_begun
  short_description: The stages of a rollout that a host has begun
  version_added: 0.2.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook gatehouse.kueue.rollout.
  options:
    _input:
      description: The host's variables.
      type: dict
      required: true

EXAMPLES: |
  stage: "{{ hostvars[inventory_hostname] | gatehouse.kueue.stages_begun | last }}"

RETURN:
  _value:
    description: Their names, in order.
    type: list
    elements: str
