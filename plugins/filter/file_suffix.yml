---
DOCUMENTATION:
  name: file_suffix
  short_description: What tells one host's file from those of the other hosts
  version_added: 0.3.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbooks gatehouse.kueue.status and gatehouse.kueue.usage.
  positional: names, hostvars
  options:
    _input:
      description: The host's name.
      type: str
      required: true
    names:
      description: All the hosts of the play.
      type: list
      elements: str
      required: true
    hostvars:
      description: Ansible's C(hostvars).
      type: dict
      required: true

EXAMPLES: |
  suffix: "{{ inventory_hostname | gatehouse.kueue.file_suffix(ansible_play_hosts_all, hostvars) }}"

RETURN:
  _value:
    description: The deployment, or the host's name if several have that deployment. Empty for a host that is alone.
    type: str
