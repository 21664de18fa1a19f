---
namespace: gatehouse
name: kueue
version: 0.3.0
readme: README.md
authors:
  - The gatehouse.kueue contributors
description: Put Kueue in front of batch jobs and sandboxes, and take it out again.
license:
  - GPL-3.0-or-later
tags:
  - cloud
  - infrastructure
  - kubernetes
  - kueue
dependencies:
  kubernetes.core: ">=6.6.0,<7.0.0"
# A placeholder: Galaxy requires this key, and the project has no public home yet.
repository: https://example.org/gatehouse/kueue
build_ignore:
  - .*
  - "*.tar.gz"
  - CONTRIBUTING.md
  - Makefile
  - inventories/lab
  - inventories/real-node
  - lab
  - molecule
  - pyproject.toml
  - tests
  # What following the README leaves in a checkout.
  - fleet
  - kueue-backup-*.yaml
  - venv
