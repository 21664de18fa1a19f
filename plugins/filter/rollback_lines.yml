---
DOCUMENTATION:
  name: rollback_lines
  short_description: Report a rollback
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook rollback.
  positional: check_mode
  options:
    _input:
      description: The value of P(gatehouse.kueue.rollback_result#filter).
      type: dict
      required: true
    check_mode:
      description: Whether the run is in check mode.
      type: bool
      required: true

EXAMPLES: |
  lines: "{{ result | gatehouse.kueue.rollback_lines(ansible_check_mode) }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
