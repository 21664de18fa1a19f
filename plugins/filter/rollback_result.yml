---
DOCUMENTATION:
  name: rollback_result
  short_description: Sum up a rollback
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook rollback.
  positional: remains, failure
  options:
    _input:
      description: The result of switching admission off.
      type: dict
      required: true
    remains:
      description: The work that remains, or none if it could not be read.
      type: raw
      required: true
    failure:
      description: The message of a task that failed, or none.
      type: raw
      required: true

EXAMPLES: |
  value: "{{ toggle | gatehouse.kueue.rollback_result(remains, none) }}"

RETURN:
  _value:
    description: What the playbook publishes.
    type: dict
