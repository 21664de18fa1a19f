---
DOCUMENTATION:
  name: plan
  short_description: Check a fleet, and order its deployments
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the role rollout.
  positional: hostvars, playbook, check_mode
  options:
    _input:
      description: The hosts of the run.
      type: list
      elements: str
      required: true
    hostvars:
      description: Ansible's variable of that name.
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
  value: "{{ ansible_play_hosts | gatehouse.kueue.plan(hostvars, 'rollout', ansible_check_mode) }}"

RETURN:
  _value:
    description: The steps for each host, and a C(refusal) if the fleet has faults.
    type: dict
