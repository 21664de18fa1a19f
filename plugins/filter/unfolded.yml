---
DOCUMENTATION:
  name: unfolded
  short_description: Bring back the details of a failed task
  version_added: 0.2.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the collection's roles. Its playbooks put those details away, so that Ansible does not print them.
  options:
    _input:
      description: The registered result of one of the collection's modules, failed or not.
      type: dict
      required: true

EXAMPLES: |
  value: "{{ outcome | gatehouse.kueue.unfolded }}"

RETURN:
  _value:
    description: The result as the module gave it.
    type: dict
