#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: status_report
short_description: The step of the status playbook that reads the cluster and writes the files
version_added: 0.1.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Private to the playbook gatehouse.kueue.status. Use that, M(gatehouse.kueue.queue_info) or
    M(gatehouse.kueue.admission_info).
  - The files are written here, because ten thousand rows would take Ansible far longer to carry than to read.
    In check mode they are not written.
  - With C(kueue_status_publish) it also writes Events on waiting jobs, which do not count as changes.
extends_documentation_fragment:
  - gatehouse.kueue._connection
  - gatehouse.kueue._attributes.info
options:
  settings:
    description: The status role's variables, as M(gatehouse.kueue._settings) returns them.
    type: dict
    required: true
  file_suffix:
    description: What tells this host's files from those of the other hosts.
    type: str
  cache_url:
    description: The value of C(kueue_status_cache_url), which the settings leave out since it may hold a password.
    type: str
"""

EXAMPLES = r"""
- name: Show the status through the role, which calls this module
  ansible.builtin.import_role:
    name: gatehouse.kueue.status
"""

RETURN = r"""
report:
  description: What the JSON file holds, apart from its list of all work; and the C(files) that were written.
  returned: success
  type: dict
page:
  description: The HTML file that was written, or null.
  returned: success
  type: str
"""

from ..module_utils._base.objects import JSON
from ..module_utils._boundary.task import Task, prefetches, run_module
from ..module_utils._features.status.job_cache import LIFETIME_SECONDS, JobCache
from ..module_utils._features.status.run import status_report
from ..module_utils._inventory.settings import StatusSettings

OPTIONS: JSON = {
    "settings": {"type": "dict", "required": True},
    "file_suffix": {"type": "str"},
    "cache_url": {"type": "str", "no_log": True},
}


@prefetches
def run(task: Task) -> JSON:
    settings, suffix = StatusSettings.of(task.params["settings"]), task.params["file_suffix"]
    cache = JobCache(task.params["cache_url"], LIFETIME_SECONDS, task.warn, "kueue_status_cache_url")
    publisher = task.occasional_writer if settings.status_publish else None
    return status_report(
        task.cluster, settings, cache, task.warn, file_suffix=suffix, write=not task.check_mode, publisher=publisher
    )


def main() -> None:
    run_module(OPTIONS, run)


if __name__ == "__main__":
    main()
