---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Switch a deployment's admission on or off
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
