"""A queue and its work, as queue_info reports them."""

from __future__ import annotations

import bisect
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from typing import NamedTuple

from ...._base.amounts import Amounts, as_strings, total
from ...._base.objects import JSON, grouped, seconds_since
from ...._base.quantity import ZERO
from ...._kueue.causes import Cause, cause_result
from ...._kueue.cluster_queue import ClusterQueue, Counts, Quota
from ...._kueue.workloads import Preemption, Turn
from ...._live.work.work import Work
from ...._records.hold_mark import hold_of
from .jobs import admission_state


class Charged(NamedTuple):
    """A piece of work, with the quota that it holds or asks for."""

    work: Work
    requests: Amounts
    user: str | None = None

    def as_result(self, moment: datetime) -> JSON:
        job, workload, namespace, cluster_queue, finding = self.work
        return {
            "kind": job.kind,
            "namespace": job.namespace,
            "name": job.name,
            "job_id": namespace.job_id,
            "deployment": next(iter(namespace.deployments), None),
            "submitter": self.user,
            "cluster_queue": cluster_queue,
            "flavors": [*workload.reservation.flavors] if workload and workload.reservation else [],
            "state": admission_state(workload),
            "priority": workload.priority if workload else None,
            "requests": as_strings(self.requests),
            "since": self.work.since,
            "seconds": seconds_since(self.work.since, moment),
            **cause_result(finding),
        }


class Tally:
    """Sums up one queue's work as it streams by, in memory that does not grow with the number that wait."""

    def __init__(self, budgets: Mapping[str, Amounts], top: int) -> None:
        """Start with nothing counted. `budgets` are the queue's, by flavor."""
        self._budgets = budgets
        self._top = top
        self.counts = Counts()
        self._holders: dict[tuple[str, str], list[Charged]] = defaultdict(list)
        self._oldest: list[Charged] = []
        self._next: list[tuple[Turn, Charged]] = []
        self._causes: Counter[str] = Counter()
        self._faults: Counter[object] = Counter()
        self._preempted: list[tuple[Work, Preemption]] = []
        self._preempted_count = 0
        self._examples: dict[object, Charged] = {}
        self._waiting_of_user: Counter[str | None] = Counter()

    def add(self, charged: Charged) -> None:
        work = charged.work
        if work.workload:
            self.counts = self.counts.plus(work.workload.counts)
        if work.workload and (preemption := work.workload.preemption):
            self._preempted_count += 1
            bisect.insort(self._preempted, (work, preemption), key=lambda each: each[1].at or "")
            del self._preempted[: -self._top or None]
        if work.holds_quota:
            # A holder is a job with all its services, or else the piece itself.
            namespace = work.job.namespace
            self._holders[namespace, work.namespace.job_id or f"{namespace}/{work.job.name}"].append(charged)
        else:
            self._waiting_of_user[charged.user] += 1
        if work.finding and (cause := work.cause):
            self._causes[cause.published] += 1
            if work.finding.needs_someone:
                self._faults[work.diagnosis] += 1
                self._examples.setdefault(work.diagnosis, charged)
            bisect.insort(self._oldest, charged, key=lambda each: each.work.since)
            del self._oldest[self._top :]
            if cause in (Cause.WAITING_FOR_QUOTA, Cause.WAITING_IN_VAIN) and work.workload:
                bisect.insort(self._next, (work.workload.turn, charged))
                del self._next[self._top :]

    @property
    def next_in_line(self) -> list[Charged]:
        """The first in Kueue's order of those that wait only for quota."""
        return [charged for _turn, charged in self._next]

    @property
    def has_preempted(self) -> bool:
        return bool(self._preempted)

    @property
    def holder_names(self) -> dict[str, str]:
        """The name of each piece of work that holds quota, by the UID of its Workload."""
        pieces = (each.work for same in self._holders.values() for each in same)
        return {work.workload.uid: str(work) for work in pieces if work.workload}

    def as_result(self, moment: datetime, holder_names: Mapping[str, str]) -> JSON:
        """The queue's holders, waits and faults, as queue_info returns them.

        `holder_names` are those of all queues, since work of another one may have preempted this one's.
        """
        holders = [self._holder(name, pieces) for (_namespace, name), pieces in self._holders.items()]
        return {
            "preempted": [_preemption(*each, holder_names) for each in reversed(self._preempted)],
            "preempted_count": self._preempted_count,
            "holders": sorted(holders, key=lambda each: each["share"], reverse=True)[: self._top],
            "holder_count": len(holders),
            "oldest": [each.as_result(moment) for each in self._oldest],
            "causes": dict(self._causes.most_common()),
            "faults": [
                self._examples[diagnosis].as_result(moment) | {"count": count}
                for diagnosis, count in self._faults.most_common()
            ],
        }

    def users(self) -> JSON:
        """The users who hold the most, then those with the most waiting, and how many users there are."""
        holding = grouped((each for same in self._holders.values() for each in same), lambda each: each.user)
        rows: list[JSON] = [
            {
                "user": user,
                "reserving": len(holding.get(user, ())),
                "waiting": self._waiting_of_user[user],
                "share": self._share(holding.get(user, [])),
            }
            for user in {*holding, *self._waiting_of_user}
        ]
        rows.sort(key=lambda row: (-row["waiting"], row["user"] or ""))
        largest = sorted(rows, key=lambda row: row["share"], reverse=True)[: self._top]
        flooding = [row for row in rows[: self._top] if row["waiting"] and row not in largest]
        return {"users": largest + flooding, "user_count": len(rows)}

    def _share(self, pieces: list[Charged]) -> float:
        """The part of the budget that these pieces hold, in the flavor's resource of which they hold the most."""
        held = [each.work.workload.reservation for each in pieces if each.work.workload]
        shares = (
            amount.value / budget[resource].value
            for flavor, budget in self._budgets.items()
            for resource, amount in total(each.by_flavor.get(flavor, {}) for each in held if each).items()
            if budget.get(resource)
        )
        return round(float(max(shares, default=0)), 4)

    def _holder(self, name: str, pieces: list[Charged]) -> JSON:
        first, requests = pieces[0].work, total(each.requests for each in pieces)
        return {
            "id": name,
            "namespace": first.job.namespace,
            "deployment": next(iter(first.namespace.deployments), None),
            "submitter": pieces[0].user,
            "workloads": len(pieces),
            "requests": as_strings(requests),
            "share": self._share(pieces),
        }


def _preemption(work: Work, preemption: Preemption, holder_names: Mapping[str, str]) -> JSON:
    by_uid, by_queue, reason, at = preemption
    return {"work": str(work), "by": holder_names.get(by_uid), "by_queue": by_queue, "reason": reason, "at": at}


def queue_result(queue: ClusterQueue) -> JSON:
    hold = hold_of(queue.live)
    return {
        "name": queue.name,
        "active": queue.is_active,
        "held": queue.stop_policy is not None,
        "hold": hold and asdict(hold),
        "message": queue.activity,
        "concurrent_admission": queue.concurrent_admission is not None,
        "cohort": queue.cohort,
        "admission_checks": [check.name for check in queue.checks],
        **queue.counts._asdict(),
        **_amounts(queue, queue.quotas),
        "flavors": [{"name": quota.flavor.name} | _amounts(queue, [quota]) for quota in queue.quotas],
    }


def _amounts(queue: ClusterQueue, quotas: list[Quota]) -> JSON:
    """What depends on the rest of the cohort is null if that was not read."""
    is_known = not queue.has_unread_cohort
    budget = total(quota.nominal for quota in quotas)
    nothing = dict.fromkeys(budget, ZERO)
    return {
        "budget": as_strings(budget),
        "reserved": as_strings(total([nothing, *(quota.reserved for quota in quotas)])),
        "used": as_strings(total([nothing, *(quota.used for quota in quotas)])),
        "free": as_strings(total(quota.free for quota in quotas)),
        "borrowed": as_strings(total(quota.borrowed for quota in quotas) if queue.cohort else nothing),
        "lent": as_strings(total(quota.lent for quota in quotas)) if is_known else None,
        "available": as_strings(total(quota.available for quota in quotas)) if is_known else None,
    }
