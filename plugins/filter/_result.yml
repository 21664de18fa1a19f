---
DOCUMENTATION:
  name: _result
  short_description: Make the result that a playbook publishes
  version_added: 0.3.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the collection's roles.
  positional: kind
  options:
    _input:
      description: What its tasks registered, failed or not.
      type: dict
      required: true
    kind:
      description: A key of C(RESULTS). Further arguments go to that function.
      type: str
      required: true

EXAMPLES: |
  value: "{{ outcome | gatehouse.kueue._result('enroll') }}"

RETURN:
  _value:
    description: The result.
    type: dict
