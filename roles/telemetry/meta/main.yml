---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Let Datadog or Prometheus scrape Kueue, and count the guard's decisions in CloudWatch
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
