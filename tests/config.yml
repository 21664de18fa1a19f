---
# For ansible-test: modules need the same Python as ansible-core itself.
modules:
  python_requires: ">=3.11"
