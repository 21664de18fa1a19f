---
DOCUMENTATION:
  name: _regrouped
  short_description: Put the clusters of a rollout in which nothing changes into one wave
  version_added: 0.3.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the collection's roles.
  positional: agenda
  options:
    _input:
      description: For each host, its settings and the results of its rehearsal.
      type: dict
      required: true
    agenda:
      description: The agenda that the preflight made.
      type: dict
      required: true

EXAMPLES: |
  value: "{{ rehearsals | gatehouse.kueue._regrouped(agenda) }}"

RETURN:
  _value:
    description: The agenda, with its new waves.
    type: dict
