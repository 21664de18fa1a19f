---
DOCUMENTATION:
  name: rollout_result
  short_description: Sum up a rollout
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the role rollout.
  positional: hostvars, check_mode, active_hosts
  options:
    _input:
      description: The value of P(gatehouse.kueue.plan#filter).
      type: dict
      required: true
    hostvars:
      description: Ansible's variable of that name.
      type: dict
      required: true
    check_mode:
      description: Whether the run is in check mode.
      type: bool
      required: true
    active_hosts:
      description: The hosts that have not dropped out.
      type: list
      elements: str
      required: true

EXAMPLES: |
  value: "{{ plan | gatehouse.kueue.rollout_result(hostvars, ansible_check_mode, ansible_play_hosts) }}"

RETURN:
  _value:
    description: What the playbook publishes.
    type: dict
