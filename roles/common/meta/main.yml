---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: The defaults and the check of variables that all roles share (private)
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
