---
DOCUMENTATION:
  name: _per_host
  short_description: Collect the variables that keyword arguments name from several hosts
  version_added: 0.3.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the collection's roles.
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
  value: "{{ ansible_play_hosts | gatehouse.kueue._per_host(hostvars, seen='__kueue_seen') }}"

RETURN:
  _value:
    description: For each host and keyword, the variable's value, or null.
    type: dict
