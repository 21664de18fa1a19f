# Everything here needs only Python 3.11 or newer. Tools are set up on first use: see docs/lab.md.

PYTHON ?= python3
LAB := $(PYTHON) -m lab
RUN := $(LAB) run
PARALLEL := -n 4 --dist loadfile --no-loadscope-reorder

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help setup lab lab-down lint unit integration test demo

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

setup: ## Download and build every tool that is missing
	@$(LAB) setup

lab: ## Start a bare cluster; then run `. .lab/env`
	@$(LAB) up

lab-down: ## Stop the cluster and erase it
	@$(LAB) down

# mypy takes what is on PYTHONPATH for installed packages and hides their errors, so the collection moves to MYPYPATH.
# ansible-lint prefers a copy of the collection in ~/.ansible to this checkout, so it gets another home.
lint: ## Check style, types, imports and Ansible content
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) sh -c 'MYPYPATH="$$ANSIBLE_COLLECTIONS_PATH" PYTHONPATH= mypy --strict -p ansible_collections.gatehouse.kueue.plugins -p lab'
	$(RUN) lint-imports
	$(RUN) sh -c 'ANSIBLE_HOME="$$ANSIBLE_COLLECTIONS_PATH/home" ansible-lint --offline'

unit: ## Run the tests that need no cluster
	$(RUN) pytest tests/unit

integration: setup ## Run the tests that start clusters
	$(RUN) pytest $(PARALLEL) tests/integration

test: lint setup ## Run every check and every test
	$(RUN) pytest $(PARALLEL) tests

demo: ## Tell the whole story on a cluster of its own
	@$(RUN) python -m lab.demo
