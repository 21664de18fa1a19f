"""Call a module inside Ansible's worker when it would run on this machine, in this Python, anyway.

Shipping a module costs about a second for each task and host: Ansible packs it, and a new Python compiles it and
imports all that it needs. An action plugin is imported once, before the workers fork. Users turn this off with
kueue_run_in_worker: false.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import json
import sys
import time
from dataclasses import asdict
from types import ModuleType

from ansible.module_utils.common.arg_spec import ModuleArgumentSpecValidator, ValidationResult
from ansible.module_utils.common.json import Direction, get_module_encoder
from ansible.module_utils.errors import UnsupportedError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._base.addressing import InventoryHost
from ..module_utils._base.errors import InvalidInput, printable
from ..module_utils._base.objects import JSON
from ..module_utils._boundary.log_options import LOG_OPTIONS
from ..module_utils._boundary.review_options import CONFIRMATION_OPTIONS
from ..module_utils._boundary.secrets import masked, secrets_in
from ..module_utils._boundary.task import CONNECTION_OPTIONS, Task
from ._failures import folded, is_in_our_role
from ._host import confirmation_options, connection_options, inventory_host, log_options, naming_options
from ._settings import ambient_kubeconfig_option, is_local_connection, variable_value

_OBJECTS_IN_A_PAGE = 100_000
_ENCODER = get_module_encoder("legacy", Direction.CONTROLLER_TO_MODULE)


class ModuleAction(ActionBase):  # type: ignore[misc]
    """The action plugin of a module that has `OPTIONS` and `run`. It calls the module directly, or else ships it."""

    module: ModuleType

    _supports_async = True

    def run(self, tmp: None = None, task_vars: JSON | None = None) -> JSON:
        super().run(tmp, task_vars)
        self._host, self._started = (task_vars or {}).get("inventory_hostname"), time.monotonic()
        try:
            return folded(self.perform(self._arguments(), task_vars or {}), self._task)
        except InvalidInput as error:
            return {"changed": False, "failed": True, "msg": str(error)}

    def perform(self, arguments: JSON, task_vars: JSON) -> JSON:
        """Do the task's work, which is one call of the module unless a subclass polls."""
        return self.call(arguments, task_vars)

    def options_not_from_host(self) -> set[str]:
        """The naming options that mean something else when a task leaves them out."""
        return set()

    def call(self, arguments: JSON, task_vars: JSON) -> JSON:
        """Run the module once: in this worker if it can be, and otherwise as Ansible runs any module."""
        if self._is_same_python(task_vars) and variable_value(self._templar, "kueue_run_in_worker") is not False:
            return self._call_directly(arguments)
        wrap_async = self._task.async_val and not self._connection.has_native_async
        shipped = arguments | {"inventory_host": asdict(self._inventory_host(arguments))}
        result: JSON = self._execute_module(module_args=shipped, task_vars=task_vars, wrap_async=wrap_async)
        return result

    def show(self, progress: str) -> str:
        """Print a line while the task runs, and return it as printed."""
        line = f"[{self._host} {time.monotonic() - self._started:.0f}s] {progress}"
        if not self._task.no_log:
            Display().display(printable(line))
        return line

    @property
    def _is_local(self) -> bool:
        return is_local_connection(self._connection.transport)

    def _arguments(self) -> JSON:
        """The task's arguments, and from the host's variables those that the task leaves out."""
        options, arguments = self.module.OPTIONS, dict(self._task.args)
        names = {alias: name for name, spec in options.items() for alias in spec.get("aliases", ())}
        given = {names.get(name, name): value for name, value in arguments.items() if value is not None}
        from_host = connection_options(self._templar, given, is_local=self._is_local)
        # A module runs in the playbook's folder, where a relative KUBECONFIG would mean another file.
        has_own_way = "kubeconfig" in given | from_host or given.get("host") or any(self._task.environment or [])
        if self._is_local and not has_own_way and (ambient := ambient_kubeconfig_option()):
            from_host["kubeconfig"] = ambient
        # A role passes only the names that it has checked, so that a broken prefix cannot stop a rollback.
        if not is_in_our_role(self._task):
            from_host |= naming_options(self._templar, given, options.keys() - self.options_not_from_host())
        # Nothing holds up a rollback, not even a confirmation that cannot be evaluated.
        if CONFIRMATION_OPTIONS.keys() <= options.keys() and given.get("state") != "rolled_back":
            from_host |= confirmation_options(self._templar, self._task, given)
        if LOG_OPTIONS.keys() <= options.keys():
            from_host |= log_options(self._templar, given)
        return arguments | {name: value for name, value in from_host.items() if name not in given}

    def _inventory_host(self, arguments: JSON) -> InventoryHost:
        extra_variables = self._task.get_variable_manager().extra_vars
        return inventory_host(self._templar, arguments, extra_variables, is_local=self._is_local)

    def _is_same_python(self, task_vars: JSON) -> bool:
        """Whether the module would meet the same machine, user, environment and packages as this worker has."""
        task = self._task
        if not self._is_local or self._connection.become or task.async_val:
            return False
        host_vars = task_vars["ansible_delegated_vars"][task.delegate_to] if task.delegate_to else task_vars
        interpreter = self._templar.template(host_vars.get("ansible_python_interpreter"))
        return interpreter == sys.executable and not any(task.environment or [])

    def _call_directly(self, arguments: JSON) -> JSON:
        _tune_collector_of_worker()
        options = CONNECTION_OPTIONS | self.module.OPTIONS
        plain = json.loads(json.dumps(arguments, cls=_ENCODER))
        # AnsibleModule's own validator, which also gives its warnings and deprecations.
        checked = ModuleArgumentSpecValidator(options, **getattr(self.module, "CONSTRAINTS", {})).validate(plain)
        if checked.error_messages:
            complaint = masked(self._complaint(checked), secrets_in(plain, options))
            return {"changed": False, "failed": True, "msg": complaint}
        result: JSON = json.loads(json.dumps(self._outcome(checked.validated_parameters, options)))
        return result

    def _complaint(self, checked: ValidationResult) -> str:
        """Word the faults in a task's arguments as AnsibleModule does."""
        if isinstance(checked.errors[0], UnsupportedError):
            return f"Unsupported parameters for ({self._task.action}) module: {checked.errors.msg}"
        return str(checked.errors.msg)

    def _outcome(self, params: JSON, options: JSON) -> JSON:
        modes: JSON = {"check_mode": bool(self._task.check_mode), "diff": bool(self._task.diff)}

        @functools.cache
        def host() -> InventoryHost:
            return self._inventory_host(params)

        with contextlib.chdir(self._loader.get_basedir()):
            task = Task(params, options, warn=Display().warning, inventory_host=host, **modes)
            return task.outcome_of(self.module.run, self.show)


def _tune_collector_of_worker() -> None:
    """Make garbage collection rare in this worker, which is a fork that ends with its task."""
    # A search for garbage would make the fork copy every object that it inherited.
    gc.freeze()
    # A page of Workloads is that many small objects and no garbage.
    gc.set_threshold(_OBJECTS_IN_A_PAGE)
