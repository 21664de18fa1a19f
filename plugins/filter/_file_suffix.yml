---
DOCUMENTATION:
  name: _file_suffix
  short_description: Tell one host's file from the others'
  version_added: 0.3.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the collection's roles.
  positional: name
  options:
    _input:
      description: For each host, its C(settings).
      type: dict
      required: true
    name:
      description: The host.
      type: str
      required: true

EXAMPLES: |
  value: "{{ hosts | gatehouse.kueue._file_suffix(inventory_hostname) }}"

RETURN:
  _value:
    description: Its deployment, or its name where that would be ambiguous. Empty if it is the only host.
    type: str
