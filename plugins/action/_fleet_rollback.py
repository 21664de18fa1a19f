# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Roll back all hosts of a play at once. With Ansible's five forks, five clusters that hang would stop the rest."""

from __future__ import annotations

import json
import threading
import time
from contextlib import chdir, suppress
from functools import partial
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._base.background import in_background
from ..module_utils._base.errors import InvalidInput, printable
from ..module_utils._base.objects import JSON, grouped
from ..module_utils._boundary.task import CONNECTION_OPTIONS, Task
from ..module_utils._kube import ApiError, Cluster, Request, concurrently
from ..module_utils._records.change_log import LogEntry
from ..plugin_utils._ansible_core import variables_of_host
from ..plugin_utils._preloading import preload_module
from ..plugin_utils._rollback import rollback_options
from ..plugin_utils._settings import checked_settings, is_local_connection
from ..plugin_utils._variables import evaluated

_MODULE = preload_module("deployment")
_OPTIONS = CONNECTION_OPTIONS | _MODULE.OPTIONS
_CONNECTION = ("kubeconfig", "context", "cluster_id", "request_timeout")
# A cluster that takes longer than this to fail is not tried again, and does not hold up hosts that run elsewhere.
_PATIENCE_SECONDS = 5
_CONNECTIONS = 6


class ActionModule(ActionBase):  # type: ignore[misc]
    """Switch every host off in a thread. The role goes over each afterwards, and makes up for what fails here."""

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: JSON | None = None) -> JSON:
        _validation, arguments = self.validate_argument_spec({"rollback_id": {"type": "str", "required": True}})
        task, batch = self._task, (task_vars or {})["ansible_play_batch"]
        # This runs for one host, and cannot judge these keywords for the others.
        if task.check_mode or task.when or task.become or any(task.environment or []):
            return {"changed": False, "rollback_id": arguments["rollback_id"], "hosts": {}}
        calls = {host: params for host in batch if (params := self._params(host, arguments["rollback_id"]))}
        self._outcomes: dict[str, JSON] = {}
        self._unlogged: dict[str, list[LogEntry]] = {host: [] for host in calls}
        sharing = grouped(calls, lambda host: json.dumps([calls[host][key] for key in _CONNECTION]))
        # The role proves every host, but only after the slowest cluster. A switch that needs mending cannot wait.
        self._proves_early = len(sharing) > 1 and len(calls) == len(batch)
        threads = [
            threading.Thread(target=self._roll_back_cluster, args=[{host: calls[host] for host in hosts}], daemon=True)
            for hosts in sharing.values()
        ]
        with chdir(self._loader.get_basedir()):
            for thread in threads:
                thread.start()
            deadline = time.monotonic() + _PATIENCE_SECONDS
            for thread in threads:
                thread.join(None if len(calls) == len(batch) else max(0, deadline - time.monotonic()))
        outcomes = {host: self._outcomes.get(host, {}) for host in calls}
        diffs = [each for outcome in outcomes.values() for each in outcome.pop("diff", [])]
        changed = any(outcome.get("changed") for outcome in outcomes.values())
        return {"changed": changed, "rollback_id": arguments["rollback_id"], "hosts": outcomes, "diff": diffs}

    def _params(self, host: str, rollback_id: str) -> JSON | None:
        """The options of the host's rollback. None if it does not run in this process, or its variables are wrong."""
        variables = variables_of_host(self._task, host)
        templar = self._templar.copy_with_new_env(available_variables=variables)
        try:
            connection = templar.template(variables.get("ansible_connection", self._task.connection))
            if not is_local_connection(connection) or templar.template(variables.get("ansible_become")):
                return None
            settings = checked_settings(templar, ["variables/main", "admission/rollback"], strict=False, is_local=True)
            settings["kubeconfig"] = settings["kubeconfig"] or evaluated(templar, "kueue_kubeconfig")
        except (AnsibleError, InvalidInput):
            return None
        connection_options = {key: settings[key] for key in _CONNECTION if settings[key] != ""}
        options = connection_options | rollback_options(templar, settings, rollback_id, prove=False)
        checked = ArgumentSpecValidator(_OPTIONS).validate(options)
        return checked.validated_parameters if settings["run_in_worker"] and not checked.error_messages else None

    def _roll_back_cluster(self, calls: dict[str, JSON]) -> None:
        """Roll back the hosts of one cluster over one connection, so that its credential plugin runs once."""

        def roll_back_all(task: Task) -> JSON:
            probe = partial(task.cluster.send, Request("GET", "/api", "roll back"))
            # The switch is read side by side. Its connections are opened now, and nothing waits for them.
            for _number in range(_CONNECTIONS - 1):
                in_background(probe)
            with suppress(ApiError):
                probe()
            concurrently(lambda host: self._roll_back(host, calls[host], task.cluster), calls)
            if self._proves_early:
                concurrently(lambda host: self._prove(host, calls[host], task.cluster), calls)
            task.log([entry for host in calls for entry in self._unlogged[host]])
            return {}

        started = time.monotonic()
        outcome = self._new_task(next(iter(calls.values()))).outcome_of(roll_back_all)
        if outcome.get("failed"):
            hangs = time.monotonic() - started > _PATIENCE_SECONDS
            self._outcomes.update({host: {"failure": outcome["msg"]} if hangs else {} for host in calls})

    def _roll_back(self, host: str, params: JSON, cluster: Cluster) -> None:
        outcome = self._run_module(host, params, cluster)
        self._outcomes[host] = {"changed": outcome["changed"], "diff": outcome.get("diff", [])}
        if not (outcome.get("failed") or self._task.no_log):
            Display().display(printable(f"[{host}] Admission is off, under the id {outcome['rollback_id']}."))

    def _prove(self, host: str, params: JSON, cluster: Cluster) -> None:
        outcome = self._run_module(host, params | {"prove": True}, cluster)
        self._outcomes[host]["changed"] |= outcome["changed"]
        self._outcomes[host]["diff"] += outcome.get("diff", [])

    def _run_module(self, host: str, params: JSON, cluster: Cluster) -> JSON:
        """Run the module, and keep its entry for the log until every host of the cluster is off."""
        task = self._new_task(params, cluster)
        outcome = task.outcome_of(_MODULE.run)
        self._unlogged[host] += task.log_entries(has_failed=bool(outcome.get("failed")))
        return outcome

    def _new_task(self, params: JSON, cluster: Cluster | None = None) -> Task:
        modes: dict[str, Any] = {"check_mode": False, "diff": bool(self._task.diff)}
        return Task(params, _OPTIONS, warn=Display().warning, borrowed=cluster, **modes)
