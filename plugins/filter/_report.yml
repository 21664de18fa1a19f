---
DOCUMENTATION:
  name: _report
  short_description: Word a playbook's report
  version_added: 0.3.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the collection's roles.
  positional: kind
  options:
    _input:
      description: What the report is about.
      type: raw
      required: true
    kind:
      description: A key of C(REPORTS). Further arguments go to that function.
      type: str
      required: true

EXAMPLES: |
  value: "{{ reports | gatehouse.kueue._report('status') }}"

RETURN:
  _value:
    description: The lines to print, or one sentence.
    type: raw
