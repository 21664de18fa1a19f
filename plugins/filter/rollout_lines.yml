---
DOCUMENTATION:
  name: rollout_lines
  short_description: Report a rollout
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the role rollout.
  options:
    _input:
      description: The value of P(gatehouse.kueue.rollout_result#filter).
      type: dict
      required: true

EXAMPLES: |
  lines: "{{ result | gatehouse.kueue.rollout_lines }}"

RETURN:
  _value:
    description: The report, line by line.
    type: list
    elements: str
