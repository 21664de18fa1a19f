---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Check the variables, and work out how to reach the cluster (private)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
