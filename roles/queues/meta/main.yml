---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Create the shared queues from budgets
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
