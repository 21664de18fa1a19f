#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _settings
short_description: Check a host's kueue_* variables
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the collection's roles, which all start with it. It contacts no cluster.
  - The roles' argument specs say which variables exist, and of what type. All faults are reported at once.
  - It evaluates only the variables that are needed, so a rollback does not trip over a broken budget.
attributes:
  action:
    description: Runs on the control node, where the variables are.
    support: full
  check_mode:
    description: Changes nothing, so it runs in check mode as it always does.
    support: full
  diff_mode:
    description: Changes nothing, so there is no difference to show.
    support: N/A
options:
  entry_points:
    description: Whose variables are needed, each as C(role/entry point).
    type: list
    elements: str
    required: true
  strict:
    description:
      - Refuse every unknown variable that starts with C(kueue_).
      - Otherwise one is refused only if it is most like a variable that is needed.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Check what a rollback needs
  gatehouse.kueue._settings:
    entry_points: [admission/rollback]
"""

RETURN = r"""
settings:
  description: The needed variables, typed and without their prefix. A kubeconfig is there only if it is a path.
  returned: success
  type: dict
faults:
  description: Everything that is wrong.
  returned: failure
  type: list
  elements: str
"""
