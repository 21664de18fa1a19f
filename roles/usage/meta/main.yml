---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Report what each queue used over a period, from Prometheus
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
