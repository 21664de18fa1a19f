---
DOCUMENTATION:
  name: doctor_lines
  short_description: Report what the doctor found
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook doctor.
  options:
    _input:
      description: Each deployment's report from M(gatehouse.kueue.doctor_report).
      type: list
      elements: dict
      required: true

EXAMPLES: |
  lines: "{{ reports | gatehouse.kueue.doctor_lines }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
