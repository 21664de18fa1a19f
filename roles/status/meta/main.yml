---
galaxy_info:
  author: The gatehouse.kueue contributors
  description: Say what runs, what waits and why, and examine the installation
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
dependencies: []
