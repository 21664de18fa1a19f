---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Measure the controller under a backlog, and recommend its memory
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
