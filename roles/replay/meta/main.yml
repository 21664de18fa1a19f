---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Play past work through the queues, and through alternatives to them
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
