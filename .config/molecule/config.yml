---
# Scenarios run on a lab that is already up: `make lab`, `. .lab/env`, then `molecule test -s rollout`.
prerun: false
dependency:
  enabled: false
ansible:
  executor:
    backend: ansible-playbook
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/inventories/lab
scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
