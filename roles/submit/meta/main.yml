---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Submit one job to a deployment
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
