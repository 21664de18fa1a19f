---
DOCUMENTATION:
  name: enroll_result
  short_description: Sum up a toggle and its proof
  version_added: 0.2.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook enroll.
  options:
    _input:
      description: The result of applying the toggle.
      type: dict
      required: true

EXAMPLES: |
  value: "{{ toggle | gatehouse.kueue.enroll_result }}"

RETURN:
  _value:
    description: What the playbook publishes.
    type: dict
