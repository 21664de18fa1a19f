# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _rollback_options
short_description: The options that roll back this host
version_added: 0.3.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the collection's rollback.
options:
  _terms:
    description: The host's checked settings, and the rollback's id.
    type: list
    elements: raw
    required: true
  prove:
    description: Whether the module also proves that new work passes Kueue.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Show the value
  ansible.builtin.debug:
    msg: "{{ lookup('gatehouse.kueue._rollback_options', __kueue, 'rb-0a1b2c3d', prove=true) }}"
"""

RETURN = r"""
_raw:
  description: The options for M(gatehouse.kueue.deployment).
  type: list
  elements: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._base.objects import JSON
from ..plugin_utils._rollback import rollback_options


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: JSON, *, prove: bool) -> list[JSON]:
        settings, rollback_id = terms
        return [rollback_options(self._templar, settings, rollback_id, prove=prove)]
