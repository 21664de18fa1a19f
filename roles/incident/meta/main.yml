---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Drain, delete jobs, clear away finished ones, and uninstall
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
