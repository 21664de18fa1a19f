"""What runs outside the quota: how much beside each queue, and which of it needs someone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ...._base.amounts import Amounts, beyond, total
from ...._base.errors import some_of
from ...._base.finding import Finding, Severity
from ...._base.objects import JSON, grouped
from ...._base.resources import DAEMON_SET
from ...._base.text import amounts_text
from ...._live.work.outside_pod import REASON_WORDS, OutsidePod, Reason, pods_summed

_NAMED = 5
# The shares of a budget from which what runs beside it, and the growth of that, are worth a warning.
_LARGE, _GROWN = Fraction(1, 2), Fraction(1, 10)
_UNDER_QUOTA = (
    "scale it down, or put it under quota: for services, give the namespace 'services: queue', run enroll, and "
    "replace their Pods. Until then, admitted work may find its nodes taken"
)
_TEXTS: dict[str, tuple[Severity, str, str]] = {
    "unmanaged_work": (
        Severity.ERROR,
        "Running in an enrolled namespace without taking quota",
        "let it finish or delete it. New work there needs a queue label, or a LocalQueue named default",
    ),
    "child_work": (
        Severity.ERROR,
        "Running outside the quota, because other work owns it and Kueue charges only for that",
        "submit it again without its ownerReferences",
    ),
    "older_services": (
        Severity.WARNING,
        "Running outside the quota, since it was there before admission was on",
        "leave it, or create it again under another name. Deployments and StatefulSets "
        "also queue from their next Pod on once their namespace has 'services: queue'",
    ),
    "older_jobs": (
        Severity.WARNING,
        "Running outside the quota, since it began while admission was off",
        "let it finish. Until then, admitted work may find its nodes taken",
    ),
}


@dataclass(frozen=True)
class BesideQueue:
    """The Pods that run outside the quota in the namespaces of one ClusterQueue."""

    queue: str
    budget: Amounts
    pods: Sequence[OutsidePod]
    at_first: Mapping[str, Amounts]
    """For each namespace, what ran outside the quota when admission was turned on."""

    def as_result(self) -> JSON:
        reasons = grouped(self.pods, lambda pod: pod.reason)
        whys = [f"{_named(pods)}: {REASON_WORDS[reason]}" for reason, pods in reasons.items()]
        return {"queue": self.queue, "reasons": sorted(map(str, reasons)), "why": whys} | pods_summed(self.pods)

    def findings(self) -> Iterator[Finding]:
        pods = [pod for pod in self.pods if pod.reason is not Reason.ADMISSION_OFF]
        runs = total(pod.charge for pod in pods)
        if large := self._at_least(_LARGE, runs):
            what = (
                f"{amounts_text(large)} run outside the quota, beside a budget of "
                f"{amounts_text({name: self.budget[name] for name in large})} in {self.queue}: {_named(pods)}."
            )
            yield Finding.warning("outside_quota_large", what, _UNDER_QUOTA)
        by_namespace = grouped(pods, lambda pod: pod.job.namespace)
        growth = {
            name: beyond(total(pod.charge for pod in its_pods), self.at_first[name])
            for name, its_pods in by_namespace.items()
            if name in self.at_first
        }
        if grown := self._at_least(_GROWN, total(growth.values())):
            where = [name for name, amounts in growth.items() if any(amounts.get(each) for each in grown)]
            what = (
                f"What runs outside the quota beside {self.queue} has grown by {amounts_text(grown)} since admission "
                f"was turned on, in {some_of(where, _NAMED)}."
            )
            yield Finding.warning("outside_quota_grown", what, _UNDER_QUOTA)

    def _at_least(self, share: Fraction, amounts: Amounts) -> Amounts:
        return {
            name: amount
            for name, amount in amounts.items()
            if name in self.budget and amount.value > 0 and amount.value >= share * self.budget[name].value
        }


def outside_findings(pods: Sequence[OutsidePod]) -> Iterator[Finding]:
    """Name the work that is not meant to stay outside the quota."""
    by_code = grouped(pods, _code_of)
    for code, (severity, what, step) in _TEXTS.items():
        if found := by_code.get(code):
            yield Finding(code, f"{what}: {_named(found)}.", step, severity=severity, is_users=code == "child_work")


def _code_of(pod: OutsidePod) -> str | None:
    if pod.maker[0] == DAEMON_SET.kind:
        return None
    if pod.reason is Reason.OLDER_WORK:
        return "older_services" if pod.never_ends else "older_jobs"
    if pod.reason is Reason.CHILD_OF_OTHER_WORK:
        return "child_work"
    return "unmanaged_work" if pod.reason in (Reason.NAMES_NO_QUEUE, Reason.UNKNOWN) else None


def _named(pods: Sequence[OutsidePod]) -> str:
    makers = dict.fromkeys((*pod.maker, pod.job.namespace) for pod in pods)
    return some_of([f"{kind} {namespace}/{name}" for kind, name, namespace in makers], _NAMED)
