"""The boundary between Ansible and the operations: options in, and results and typed errors out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, wraps
from typing import Self, cast

from ansible.module_utils.basic import AnsibleModule, env_fallback

from .._base import remedies
from .._base.addressing import Addressing, InventoryHost
from .._base.errors import GatehouseError, printable
from .._base.objects import JSON, dig, grouped, now
from .._base.text import abridged
from .._changes.review.harms import Confirmation
from .._changes.review.verdict import Review
from .._kube import Cluster, Writer
from .._kube.permissions import PlanningCluster
from .._kube.waiting import progress_callback
from .._records.change_log import LogEntry
from .._records.names import LONGEST_REASON, NO_REASON
from .diffs import as_diff
from .echo import HOLD_SECRETS, SecretHoldingType
from .log_entries import as_logged
from .log_options import LOG_OPTIONS
from .log_writing import PATIENCE_SECONDS, ROLLBACK_PATIENCE_SECONDS, write_log
from .mode import Mode
from .plans import as_planned
from .secrets import masked, secrets_in


def _option(name: str, kind: str = "str", alias: str | None = None, **more: object) -> JSON:
    variables = [f"K8S_AUTH_{word.upper()}" for word in (name, alias) if word]
    aliases = {"aliases": [alias]} if alias else {}
    return {name: {"type": kind, "fallback": (env_fallback, variables), **aliases, **more}}


CONNECTION_OPTIONS: JSON = {
    # no_log would mask every word of it, so a context named 'staging' would blank that word in all output.
    **_option("kubeconfig", "raw", no_log=False),
    **_option("context"),
    **_option("host"),
    **_option("api_key", no_log=True),
    **_option("username"),
    **_option("password", no_log=True),
    **_option("validate_certs", "bool", "verify_ssl"),
    **_option("ca_cert", "path", "ssl_ca_cert"),
    **_option("client_cert", "path", "cert_file"),
    **_option("client_key", "path", "key_file", no_log=False),
    **_option("proxy"),
    **_option("no_proxy"),
    **_option("persist_config", "bool"),
    **_option("impersonate_user"),
    **_option("impersonate_groups", "list", elements="str"),
    "proxy_headers": {
        "type": "dict",
        "options": {
            "proxy_basic_auth": {"type": "str", "no_log": True},
            "basic_auth": {"type": "str", "no_log": True},
            "user_agent": {"type": "str"},
        },
    },
    "cluster_id": {"type": "str"},
    "request_timeout": {"type": "int", "default": 30},
    "_mode": {"type": "str", "choices": ["rehearsal", "plan"]},
    "inventory_host": {"type": "dict"},
}


class Task:
    """What a module's `run` gets. It connects on first use, and checks the cluster's identity before all else."""

    def __init__(
        self,
        params: JSON,
        spec: JSON,
        *,
        check_mode: bool,
        diff: bool,
        warn: Callable[[str], None],
        borrowed: Cluster | None = None,
        inventory_host: Callable[[], InventoryHost] = InventoryHost,
    ) -> None:
        """Prepare a task. Several may share a `borrowed` connection. Its lender checks it, logs, and closes it."""
        self.params = params
        self.mode = Mode.of(params.get("_mode"), check_mode=check_mode)
        self._secrets = secrets_in(params, spec)
        self._warnings: list[str] = []
        self._warn = self._warnings.append if self.mode is Mode.PLAN else warn
        self._diff = diff
        self._explanation = ""
        self._is_logged = LOG_OPTIONS.keys() <= spec.keys()
        self._borrowed = borrowed
        self._inventory_host = inventory_host
        self._reached: Cluster | None = borrowed
        self._writer: Writer | None = None
        self._waits_for_identity = True

    @property
    def check_mode(self) -> bool:
        """Whether this is a dry run of any kind."""
        return self.mode is not Mode.APPLY

    @cached_property
    def cluster(self) -> Cluster:
        if self._borrowed:
            return self._borrowed
        connect = PlanningCluster if self.mode is Mode.PLAN else Cluster
        cluster = connect(self.params | {"proxy_headers": self.params["proxy_headers"] or _ambient_proxy_headers()})
        self._reached = cluster
        if self.params["cluster_id"]:
            cluster.expect_identity(self.params["cluster_id"])
        if self._waits_for_identity:
            cluster.require_expected_identity()
        return cluster

    @property
    def writer(self) -> Writer:
        """The writer of a task that exists to change the cluster. Outside check mode, that must be a chosen one."""
        if not self.check_mode:
            self.cluster.require_chosen()
        return self.occasional_writer

    @property
    def occasional_writer(self) -> Writer:
        """The writer of a task that mostly reads. It is refused only when it comes to a write."""
        self._writer = self._writer or Writer(self.cluster, check_mode=self.check_mode)
        return self._writer

    @cached_property
    def review(self) -> Review:
        """The review of this task's changes. Only a module that has `CONFIRMATION_OPTIONS` has one."""
        return Review(
            confirmed={each for each in Confirmation if self.params[each]},
            in_inventory={*map(Confirmation, self.params["_confirmed_in_inventory"])},
            only_lists=self.mode is Mode.PLAN,
        )

    @property
    def reason(self) -> str:
        """Why the change is made, as it may be stored. Only a module that has `LOG_OPTIONS` has one."""
        given = self.params["reason"]
        if self._explanation:
            given = self._explanation if given == NO_REASON else f"{given}: {self._explanation}"
        return abridged(masked(given, self._secrets), LONGEST_REASON)

    def explain(self, why: str) -> None:
        """Add to the reason what only the run has found out."""
        self._explanation = why

    def hide(self, words: Iterable[str]) -> None:
        """Keep further secrets out of the result and the warnings."""
        self._secrets |= {*words}

    def warn(self, message: str) -> None:
        self._warn(printable(masked(message, self._secrets)))

    def outcome_of(self, run: Callable[[Self], JSON], show: Callable[[str], object] = lambda _: None) -> JSON:
        """The task's result. A failed one also reports what it had changed by then. `show` hears of long waits."""
        listening = progress_callback.set(lambda line: show(masked(line, self._secrets)))
        addressed = remedies.addressing.set(self._addressing)
        has_failed = True
        try:
            result = run(self)
            has_failed = False
        except GatehouseError as error:
            result = error.details | {"failed": True, "msg": str(error)}
        finally:
            progress_callback.reset(listening)
            remedies.addressing.reset(addressed)
            if self._reached and not self._borrowed:
                self.log(self.log_entries(has_failed=has_failed))
                # A worker that polls runs many tasks, and a failed one's traceback would keep its connections open.
                self._reached.close()
        reports = self._review_report(has_failed="failed" in result) | self._cluster_report() | self._change_report()
        return cast("JSON", masked(reports | result, self._secrets))

    def with_early_prefetches(self, run: Callable[[Self], JSON]) -> JSON:
        """Run with the check of the cluster's identity under way. If it fails, that is the outcome in any case."""
        self._waits_for_identity = False
        try:
            return run(self)
        finally:
            if self._reached:
                self._reached.require_expected_identity()

    def log_entries(self, *, has_failed: bool) -> list[LogEntry]:
        """What the log is to keep of this task: one entry if it has changed something, and otherwise none."""
        if self.check_mode or not (self._is_logged and self._writer and self._writer.changes):
            return []
        used = grouped(self.review.used if "review" in vars(self) else (), lambda pair: pair[0])
        costs = {name: masked(" ".join(cost for _name, cost in pairs), self._secrets) for name, pairs in used.items()}
        objects = as_logged(self._writer.changes, self._secrets)
        entry = LogEntry(
            at=now(),
            by="",  # Asking the API server is left to `write_log`, which has a time limit.
            reason=self.reason,
            deployment=self.params.get("deployment") or dig(self.params, "settings", "deployment"),
            failed=has_failed,
            confirmations={name: abridged(cost, LONGEST_REASON) for name, cost in costs.items()},
            objects=objects,
            omitted_objects=len(self._writer.changes) - len(objects),
        )
        return [entry]

    def log(self, entries: Sequence[LogEntry]) -> None:
        """Add entries to the cluster's log. A failure is only a warning."""
        if entries:
            is_rollback = self.params.get("state") == "rolled_back"
            write_log(self.cluster, entries, ROLLBACK_PATIENCE_SECONDS if is_rollback else PATIENCE_SECONDS, self.warn)

    def _review_report(self, *, has_failed: bool) -> JSON:
        """The review's result. A confirmation is printed with its cost by the run that uses it."""
        if "review" not in vars(self):
            return {}
        has_written = bool(self._writer and self._writer.changes)
        if self.mode is not Mode.REHEARSAL and (has_written or not has_failed):
            for cost in self.review.costs:
                self.warn(cost)
        return {"review": self.review.as_result()}

    def _addressing(self) -> Addressing | None:
        if not (cluster := self._reached):
            return None
        target = cluster.target
        return Addressing(target.context, target.server, target.files, self._inventory_host, lambda: cluster.identity)

    def _cluster_report(self) -> JSON:
        if not (cluster := self._reached):
            return {}
        return {"cluster": str(cluster.target)} | ({} if cluster.is_chosen else {"unchosen": cluster.why_unchosen})

    def _change_report(self) -> JSON:
        if self.mode is Mode.PLAN:
            planned = [*map(as_planned, self._writer.changes if self._writer else ())]
            return {"changed": False, "plan": {"changes": planned, "warnings": self._warnings}}
        if self._writer is None:
            return {"changed": False}
        if self.mode is Mode.REHEARSAL:
            return {"changed": False, "would_change": bool(self._writer.changes)}
        changes = self._writer.changes
        report: JSON = {"changed": bool(changes), "changes": [str(change) for change in changes]}
        return report | ({"diff": [as_diff(change) for change in changes]} if self._diff else {})


def prefetches(run: Callable[[Task], JSON]) -> Callable[[Task], JSON]:
    """Let a module's first prefetches share a round trip with the check of the cluster's identity.

    This is not for a module that goes on when the cluster cannot be reached, as one that polls does.
    """
    return wraps(run)(lambda task: task.with_early_prefetches(run))


def run_module(options: JSON, run: Callable[[Task], JSON], **constraints: object) -> None:
    """Run a module as a process of its own."""
    given: JSON = {}
    spec = CONNECTION_OPTIONS | options
    for name in spec.keys() & HOLD_SECRETS:
        spec[name] = spec[name] | {"type": SecretHoldingType(spec[name]["type"]).of(name, given)}
    module = AnsibleModule(spec, supports_check_mode=True, **constraints)
    task = Task(
        module.params | given,
        spec,
        check_mode=module.check_mode,
        diff=module._diff,
        warn=module.warn,
        inventory_host=lambda: InventoryHost(**module.params["inventory_host"] or {}),
    )
    result = task.outcome_of(run)
    finish = module.fail_json if result.get("failed") else module.exit_json
    finish(**result)


def _ambient_proxy_headers() -> JSON:
    names = CONNECTION_OPTIONS["proxy_headers"]["options"]
    return {name: value for name in names if (value := os.environ.get(f"K8S_AUTH_PROXY_HEADERS_{name.upper()}"))}
