---
# The hooks use the lab's pinned tools, so they agree with `make test` and have no versions of their own.
default_install_hook_types: [pre-commit, pre-push]
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: python3 -m lab run ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
        stages: [pre-commit]
      - id: ruff-format
        name: ruff format
        entry: python3 -m lab run ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
        stages: [pre-commit]
      - id: lint
        name: make lint
        entry: make lint
        language: system
        pass_filenames: false
        always_run: true
        stages: [pre-push]
