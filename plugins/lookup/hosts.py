# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts
short_description: The hosts of a playbook, which must not be none
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the collection's playbooks.
  - Ansible only warns of an inventory that it cannot read, or of a pattern that matches nothing. A rollback would then
    succeed without having reached a cluster.
"""

EXAMPLES = r"""
- name: Run on the hosts that kueue_hosts names, or fail
  hosts: "{{ lookup('gatehouse.kueue.hosts') }}"
  tasks: []
"""

RETURN = r"""
_raw:
  description: The pattern in C(kueue_hosts), or else V(all).
  type: list
  elements: raw
"""

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.lookup import inventory_hostnames

from ..module_utils._base.objects import JSON


class LookupModule(inventory_hostnames.LookupModule):  # type: ignore[misc]
    def run(self, terms: list[object], variables: JSON, **kwargs: object) -> list[object]:
        pattern = self._templar.template(variables.get("kueue_hosts", "all"))
        if context.CLIARGS.get("syntax") or super().run([pattern], variables):
            return [pattern]
        if variables["groups"]["all"]:
            raise AnsibleError(f"kueue_hosts is {pattern!r}, which matches no host. Name a host or a group.")
        raise AnsibleError(
            "The inventory has no hosts, so nothing was done. Check the path after -i, and Ansible's warnings above. "
            "An INI file must be saved as UTF-8 without a byte-order mark."
        )
