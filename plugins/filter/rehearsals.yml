---
DOCUMENTATION:
  name: rehearsals
  short_description: Gather what each host's rehearsal of a rollout found
  version_added: 0.2.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook gatehouse.kueue.plan.
  positional: hostvars
  options:
    _input:
      description: The hosts.
      type: list
      elements: str
      required: true
    hostvars:
      description: Ansible's variable of that name.
      type: dict
      required: true

EXAMPLES: |
  rehearsals: "{{ ansible_play_hosts | gatehouse.kueue.rehearsals(hostvars) }}"

RETURN:
  _value:
    description: The results of each host's tasks.
    type: dict
