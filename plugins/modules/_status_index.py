#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _status_index
short_description: The step of the status playbook that writes the index of several hosts
version_added: 0.3.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the playbook gatehouse.kueue.status. Use that.
  - It asks no cluster. In check mode the file is not written.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
options:
  results:
    description: For each host, the results of the role's tasks. That of M(gatehouse.kueue.status_report) is C(status).
    type: dict
    required: true
  path:
    description: The value of C(kueue_status_html).
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Write the index through the role, which calls this module
  ansible.builtin.import_role:
    name: gatehouse.kueue.status
  vars:
    kueue_status_html: status.html
"""

RETURN = r"""
index:
  description: The file that was written, or null.
  returned: success
  type: str
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, run_module
from ..module_utils._features.status.fleet import write_index

OPTIONS: JSON = {"results": {"type": "dict", "required": True}, "path": {"type": "str", "required": True}}


def run(task: Task) -> JSON:
    return {"index": write_index(task.params["results"], task.params["path"], write=not task.check_mode)}


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
