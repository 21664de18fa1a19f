"""Give a cluster the timekeeper that its inventory asks for, or take away one that it no longer needs."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from ..._base.errors import raise_faults
from ..._base.objects import JSON
from ..._base.stored import Damaged
from ..._changes.cron_jobs import TIMEKEEPER_INSTALLATION, Schedule, remove
from ..._changes.review.empty_variables import emptied
from ..._changes.review.fates import as_outlook, harms_of
from ..._changes.review.limits import limit_fates
from ..._changes.review.verdict import Review
from ..._inventory.declaration import Declaration
from ..._inventory.declared import takes_gated_jobs
from ..._inventory.settings import TimekeeperSettings
from ..._inventory.timekeeper import wanted_timekeeper
from ..._kube import Writer
from ..._records.store import read_time_rules, read_timekeeper_record, update_timekeeper_record
from ..._records.time_rules import TimeRules
from ..._records.timekeeper import AUTO, TIMEKEEPER_LEASE, TimekeeperRecord, unrenewed_lease
from .meter import NO_PROMETHEUS, Meter
from .rights import cluster_rules, record_rules

# A Pod that never starts, as with a misspelt image, keeps the next from starting for this long.
_LONGEST_PASS_SECONDS = 600


@dataclass(frozen=True)
class TimekeeperSchedule:
    writer: Writer
    review: Review
    warn: Callable[[str], None]
    settings: TimekeeperSettings
    declared: Declaration
    entry_point: str
    """The module that the CronJob runs."""
    prometheus: JSON | None
    """Where the CronJob counts the allowances."""

    def prepare(self) -> Callable[[], None]:
        """Make every check, note the harms, and return the function that writes.

        The record is written first and deleted last, so whatever a killed run has left is found by the next.
        """
        writer = self.writer
        recorded = read_timekeeper_record(writer.cluster)
        wanted = wanted_timekeeper(self.settings, self.declared.time_rules)
        self._review_limits()
        steps: list[Callable[[], object]] = []
        if recorded and recorded.mode != AUTO and not wanted:
            self.review.note([emptied("kueue_timekeeper", "the cluster would no longer have a timekeeper")])
        if recorded and recorded.has_cron_job and not (wanted and wanted.has_cron_job):
            steps.append(partial(remove, writer, TIMEKEEPER_INSTALLATION.removable(writer.cluster)))
        if wanted:
            steps.append(partial(update_timekeeper_record, writer, wanted))
            steps.append(partial(writer.reconcile, *TIMEKEEPER_LEASE, unrenewed_lease(wanted)))
            if wanted.has_cron_job:
                steps.append(self._schedule(wanted).prepare(writer, self.review, self.warn))
        elif recorded:
            steps.append(partial(writer.reconcile, *TIMEKEEPER_LEASE, None))
            steps.append(partial(update_timekeeper_record, writer, None))

        def write() -> None:
            for step in steps:
                step()

        return write

    @cached_property
    def _rules(self) -> TimeRules:
        """The declared rules, by the names of the ClusterQueues."""
        return self.declared.time_rules.renamed(self.declared.names.cluster_queue, lambda _queue, flavor: flavor)

    def _review_limits(self) -> None:
        if not self._rules.limits:
            return
        before = TimeRules()
        with suppress(Damaged):
            before = read_time_rules(self.writer.cluster)
        fates = limit_fates(self.writer.cluster, before.limits, self._rules.limits)
        self.review.note(harms_of(fates))
        if self.review.only_lists:
            self.review.foresee(as_outlook(fates))

    def _meter_arguments(self) -> list[str]:
        """Tell the CronJob where Prometheus is. The records would not do: whoever may edit them would get its token."""
        if not self._rules.allowances:
            return []
        if not (self.prometheus and self.prometheus["url"]):
            self.warn(f"No use will be counted against the allowances. {NO_PROMETHEUS}")
            return []
        meter = Meter.of(self.prometheus)
        raise_faults(meter.faults())
        for warning in meter.cron_job_warnings():
            self.warn(warning)
        return [json.dumps(self.prometheus, sort_keys=True).replace("$", "$$")]  # Kubernetes expands $(NAME).

    def _schedule(self, record: TimekeeperRecord) -> Schedule:
        has_gated_jobs = any(map(takes_gated_jobs, self.declared.queues.values()))
        arguments = self._meter_arguments()
        return Schedule(
            TIMEKEEPER_INSTALLATION,
            entry_point=self.entry_point,
            arguments=arguments,
            mounts_secret=bool(arguments),
            image=self.settings.timekeeper_image,
            cron=f"*/{record.minutes} * * * *",
            pod=self.settings.timekeeper_pod,
            cluster_rules=cluster_rules(record, self._rules, has_gated_jobs=has_gated_jobs),
            namespace_rules=record_rules(self._rules),
            memory_limit="1Gi",
            longest_run_seconds=_LONGEST_PASS_SECONDS,
        )
