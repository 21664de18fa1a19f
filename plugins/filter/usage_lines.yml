---
DOCUMENTATION:
  name: usage_lines
  short_description: Report what each queue used
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook usage.
  options:
    _input:
      description: Each deployment's report from M(gatehouse.kueue.usage_info).
      type: list
      elements: dict
      required: true

EXAMPLES: |
  lines: "{{ reports | gatehouse.kueue.usage_lines }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
