---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: The stages of the rollout playbook (private)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
