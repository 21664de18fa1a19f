---
DOCUMENTATION:
  name: sizing_lines
  short_description: Report what a sizing run measured
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook sizing.
  options:
    _input:
      description: The result of M(gatehouse.kueue.sizing).
      type: dict
      required: true

EXAMPLES: |
  lines: "{{ sizing | gatehouse.kueue.sizing_lines }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
