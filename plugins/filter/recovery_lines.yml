---
DOCUMENTATION:
  name: recovery_lines
  short_description: Report a controller's recovery
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook recover.
  positional: memory, check_mode
  options:
    _input:
      description: The result of M(gatehouse.kueue.controller_recovery).
      type: dict
      required: true
    memory:
      description: The memory that was asked for, or an empty string.
      type: str
      required: true
    check_mode:
      description: Whether the run is in check mode.
      type: bool
      required: true

EXAMPLES: |
  lines: "{{ result | gatehouse.kueue.recovery_lines('4Gi', ansible_check_mode) }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
