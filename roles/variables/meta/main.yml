---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Check a host's variables, and ask no cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
