---
DOCUMENTATION:
  name: _agenda
  short_description: Check a fleet, and decide who does what in a run
  version_added: 0.3.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the collection's roles.
  positional: playbook
  options:
    _input:
      description: For each host, its C(settings) and what was C(seen) in its cluster.
      type: dict
      required: true
    playbook:
      description: The playbook's short name.
      type: str
      required: true
    check_mode:
      description: Whether the run writes nothing.
      type: bool
      required: true

EXAMPLES: |
  value: "{{ hosts | gatehouse.kueue._agenda('rollout', check_mode=ansible_check_mode) }}"

RETURN:
  _value:
    description: Each host's part, the waves, and a C(refusal) if the fleet has faults.
    type: dict
