---
DOCUMENTATION:
  name: incident_lines
  short_description: Report an incident playbook's run
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the role incident.
  positional: playbook, deployment
  options:
    _input:
      description: The value of P(gatehouse.kueue.incident_result#filter).
      type: dict
      required: true
    playbook:
      description: The playbook's short name.
      type: str
      required: true
    deployment:
      description: The deployment on which it ran.
      type: str
      required: true

EXAMPLES: |
  lines: "{{ summary | gatehouse.kueue.incident_lines('drain', inventory_hostname) }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
