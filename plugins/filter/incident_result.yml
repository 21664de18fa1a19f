---
DOCUMENTATION:
  name: incident_result
  short_description: Sum up an incident playbook's run
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the role incident.
  positional: check_mode
  options:
    _input:
      description: The result of the playbook's one module, failed or not.
      type: dict
      required: true
    check_mode:
      description: Whether the run is in check mode.
      type: bool
      required: true

EXAMPLES: |
  value: "{{ outcome | gatehouse.kueue.incident_result(ansible_check_mode) }}"

RETURN:
  _value:
    description: What the playbook publishes.
    type: dict
