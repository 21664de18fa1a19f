---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Draft the variables for a cluster, from what is in it
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
