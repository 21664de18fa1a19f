---
DOCUMENTATION:
  name: status_lines
  short_description: Report what runs and what waits
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook status.
  options:
    _input:
      description: Each deployment's report from M(gatehouse.kueue.status_report).
      type: list
      elements: dict
      required: true

EXAMPLES: |
  lines: "{{ reports | gatehouse.kueue.status_lines }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
