---
DOCUMENTATION:
  name: doctor_failure
  short_description: Say why the doctor fails
  version_added: 0.1.0
  author: The gatehouse.kueue contributors (!UNKNOWN)
  description: Private to the playbook doctor.
  options:
    _input:
      description: The report of M(gatehouse.kueue.doctor_report).
      type: dict
      required: true

EXAMPLES: |
  value: "{{ report | gatehouse.kueue.doctor_failure }}"

RETURN:
  _value:
    description: A message that names each kind of fault.
    type: str
