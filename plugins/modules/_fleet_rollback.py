#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _fleet_rollback
short_description: Roll back all the hosts of a play at once
version_added: 0.2.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the playbook C(rollback), which runs it once and then takes each host through the role.
  - It rolls back every host that has a local connection, with one thread for each cluster, so that no cluster waits
    for another.
attributes:
  action:
    description: Runs on the control node, where the variables of all hosts are.
    support: full
  check_mode:
    description: Does nothing in check mode. The role then rehearses each host.
    support: full
  diff_mode:
    description: Shows each object before and after.
    support: full
options:
  rollback_id:
    description: The id that the hosts share.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Roll back the whole play
  gatehouse.kueue._fleet_rollback:
    rollback_id: "{{ lookup('gatehouse.kueue._new_rollback_id') }}"
  run_once: true
"""

RETURN = r"""
rollback_id:
  description: The id that was given.
  returned: success
  type: str
hosts:
  description: For each host that was tried, whether it C(changed), or the C(failure) of a cluster that hung.
  returned: success
  type: dict
"""
