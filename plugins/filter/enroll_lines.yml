---
DOCUMENTATION:
  name: enroll_lines
  short_description: Report a toggle and its proof
  version_added: 0.2.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook enroll.
  positional: check_mode
  options:
    _input:
      description: The value of P(gatehouse.kueue.enroll_result#filter).
      type: dict
      required: true
    check_mode:
      description: Whether the run is in check mode.
      type: bool
      required: true

EXAMPLES: |
  lines: "{{ result | gatehouse.kueue.enroll_lines(ansible_check_mode) }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
