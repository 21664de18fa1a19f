# Everything here needs only Python 3.11 or newer. Tools are set up on first use: see docs/lab.md.

PYTHON ?= python3
LAB := $(PYTHON) -m lab
RUN := $(LAB) run
PARALLEL := -n 6 --dist loadfile --no-loadscope-reorder
TESTS ?= tests
CHECKS := lint-sanity lint-ansible lint-types lint-docs lint-style
SIDE_BY_SIDE := $(MAKE) --no-print-directory --jobs=3

.DEFAULT_GOAL := help
.PHONY: help setup lab lab-down lint $(CHECKS) unit integration test coverage demo demo-real bench

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

setup: ## Download and build every tool that is missing
	@$(LAB) setup

lab: ## Start a bare cluster; then run `. .lab/env`
	@$(LAB) up

lab-down: ## Stop the cluster and erase it
	@$(LAB) down

lint: ## Check style, types, imports, Ansible content, the reference docs and ansible-test's sanity
	@$(SIDE_BY_SIDE) $(CHECKS)

lint-style:
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) lint-imports

# mypy takes what is on PYTHONPATH for installed packages and hides their errors, so the collection moves to MYPYPATH.
lint-types:
	$(RUN) sh -c 'MYPYPATH="$$ANSIBLE_COLLECTIONS_PATH" PYTHONPATH= mypy --strict -p ansible_collections.gatehouse.kueue.plugins -p lab'

# ansible-lint prefers a copy of the collection in ~/.ansible to this checkout, so it gets another home.
lint-ansible:
	$(RUN) sh -c 'ANSIBLE_HOME="$$ANSIBLE_COLLECTIONS_PATH/home" ansible-lint --offline'

lint-sanity:
	$(RUN) python -m lab.sanity

lint-docs:
	$(RUN) antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck --validate-collection-refs=self .

unit: ## Run the tests that need no cluster
	$(RUN) pytest tests/unit

integration: setup ## Run the tests that start clusters
	$(RUN) pytest $(PARALLEL) tests/integration

test: ## Run every check and every test
	@$(SIDE_BY_SIDE) setup $(CHECKS)
	$(RUN) pytest $(PARALLEL) tests

# Without the poll count, Ansible kills its last workers before they have saved what they measured.
MEASURED := COVERAGE_CHECKOUT="$(CURDIR)" COVERAGE_PROCESS_START="$(CURDIR)/pyproject.toml" \
	ANSIBLE_WORKER_SHUTDOWN_POLL_COUNT=100

coverage: setup ## Run the tests, or those in TESTS, and list the lines of plugins/ that none reached
	rm -rf .coverage
	$(RUN) env $(MEASURED) pytest $(PARALLEL) $(TESTS); passed=$$?; \
	$(RUN) sh -c 'coverage combine --quiet && coverage report $$(find plugins -name "*.py")' && exit $$passed

demo: ## Tell the whole story on a cluster of its own
	@$(RUN) python -m lab.demo

demo-real: ## Run two Inspect evaluations through Kueue, on a node with real containers
	@$(RUN) python -m lab.demo --real-node

bench: ## Time the collection beside its peers; options go in BENCH
	@$(RUN) python -m tests.benchmarks $(BENCH)
