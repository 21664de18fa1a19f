# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _new_rollback_id
short_description: A new id for a rollback
version_added: 0.3.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the collection's rollback.
"""

EXAMPLES = r"""
- name: Show the value
  ansible.builtin.debug:
    msg: "{{ lookup('gatehouse.kueue._new_rollback_id') }}"
"""

RETURN = r"""
_raw:
  description: The id.
  type: list
  elements: str
"""

from ansible.plugins.lookup import LookupBase

from ..module_utils._base.objects import JSON
from ..module_utils._records.toggle import new_rollback_id


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[object], variables: JSON, **kwargs: object) -> list[str]:
        return [new_rollback_id()]
