"""The private parts of ansible-core that the collection uses, each because no public one serves.

A test fails if a plugin uses one that is not listed here, or if one that is listed is no longer used.

What Ansible gives every subclass of ActionBase, and its guide for plugins shows:
- `_task`, `_templar`, `_connection`, `_loader`: the task, its variables, its connection and the playbook's folder.
- `_execute_module`: the only way to ship a module.
- `_supports_async`, `_requires_connection`: what a plugin declares about itself.

What it gives every subclass of CallbackBase or of the default callback, which `brief` shortens:
- `_display`, `_play`: the terminal, and the play that runs.
- `_clean_results`, `_dump_results`, `_get_diff`, `_get_item_label`: Ansible's wording of a result.
- `_handle_warnings`, `_handle_warnings_and_exception`: its wording of warnings and tracebacks.

Others:
- `_diff` of AnsibleModule: whether the run has --diff.
- `_inventory` of the variable manager: see `variables_of_host`.
- `_nonpersistent_fact_cache`, `_vars_cache` of the variable manager: see `is_from_inventory`.
- `_ansible_verbose_override` in a result: keeps the result out of -v, as for facts.
"""

from __future__ import annotations

from ansible.playbook.task import Task

from ..module_utils._base.objects import JSON


def variables_of_host(task: Task, host: str) -> JSON:
    """The variables that another host has in this task. `hostvars` lacks those of the play, the role and the task."""
    manager = task.get_variable_manager()
    variables: JSON = manager.get_vars(play=task.get_play(), host=manager._inventory.get_host(host), task=task)
    return variables


def is_from_inventory(task: Task, variables: JSON, name: str) -> bool:
    """Whether the task has this variable from the inventory, with host_vars and group_vars, and not from the run.

    `hostvars` also has the variables of -e, set_fact and include_vars, and lacks those of the play and the task.
    """
    manager, host = task.get_variable_manager(), variables["inventory_hostname"]
    facts, included = manager._nonpersistent_fact_cache.get(host, {}), manager._vars_cache.get(host, {})
    if any(name in each for each in (manager.extra_vars, facts, included, task.get_play().get_vars(), task.get_vars())):
        return False
    return bool(variables["hostvars"][host].get(name))
