---
# A standing namespace queues its Jobs while admission is on, and no longer after a rollback.
scenario:
  name: toggle
  test_sequence:
    - prepare
    - converge
    - idempotence
    - side_effect
    - verify
