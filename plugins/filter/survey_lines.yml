---
DOCUMENTATION:
  name: survey_lines
  short_description: Report what each draft holds, and what comes next
  version_added: 0.2.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook survey.
  options:
    _input:
      description: By host, the result of M(gatehouse.kueue.survey).
      type: dict
      required: true

EXAMPLES: |
  lines: "{{ surveys | gatehouse.kueue.survey_lines }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
