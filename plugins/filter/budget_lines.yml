---
DOCUMENTATION:
  name: budget_lines
  short_description: Report a change of budgets
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook budgets.
  positional: check_mode
  options:
    _input:
      description: The result of M(gatehouse.kueue.queues).
      type: dict
      required: true
    check_mode:
      description: Whether the run is in check mode.
      type: bool
      required: true

EXAMPLES: |
  lines: "{{ result | gatehouse.kueue.budget_lines(ansible_check_mode) }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
