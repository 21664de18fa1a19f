"""Turn the work that was seen into shapes, judged by the checks of a rollout."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...._base.amounts import Amounts, largest
from ...._base.errors import InvalidInput
from ...._base.finding import Severity
from ...._base.objects import grouped
from ...._base.quantity import ZERO
from ...._base.resources import CRON_JOB
from ...._base.text import amounts_text
from ...._inventory.capacity import PodDemand, pod_at_best, shape_findings
from ...._inventory.settings import PREFIX
from ...._inventory.shapes import Shape, assess, parse_shapes
from ...._kueue.cluster_queue import ClusterQueue
from ...._kueue.flavors import Flavor
from ...._kueue.pods.charge import ChargeContext, as_created, objections
from ...._kueue.pods.nodes import Supply
from ...._records.names import DEFAULT_FLAVOR
from .commented import Noted
from .seen import Seen, SeenWork


class Judged(NamedTuple):
    """A piece of work that could run, with its shape and Kueue's verdict on it."""

    work: SeenWork
    shape: Shape
    charge: Amounts
    """The charge for all its Pods."""
    never_admitted: str | None
    """Why Kueue would not admit it, although a node could run it."""
    demand: PodDemand
    """What one of its Pods needs of a node."""

    def suits(self, supply: Supply) -> bool:
        suited = supply.suited_to([self.demand])
        return bool(suited.nodes or suited.pools)

    def covers(self, other: Judged) -> bool:
        """Whether the other fits wherever this one does, if both are placed alike."""
        pods, its_pods = self.shape.pod_count, other.shape.pod_count
        return self.shape.fewest_pods >= other.shape.fewest_pods and all(
            amount <= (own := self.charge.get(name, ZERO)) and amount.value * pods <= own.value * its_pods
            for name, amount in other.charge.items()
        )


@dataclass(frozen=True)
class ShapeJudge:
    """Makes a shape of each piece of work, and asks whether it could run and be admitted."""

    seen: Seen
    left_out: list[str]
    """The draft's notes, which gain a sentence for each piece of work that cannot run, with or without Kueue."""

    def judged(self, work: Iterable[SeenWork], name: str, queue: ClusterQueue | None = None) -> Iterator[Judged]:
        """The work that could run. `queue` is the one that goes by `name`, or None while its budget is open."""
        context = self.seen.context
        # A rollout checks shapes once before it has read the LimitRanges and RuntimeClasses, and once after.
        contexts = (context, ChargeContext(context.rules))
        for each in work:
            try:
                (parsed,) = parse_shapes({name: [each.manifest]}, f"{PREFIX}shapes")[name]
            except InvalidInput as error:
                self.left_out.append(f"{each} makes no valid shape: {error.faults[0]}")
                continue
            shape = replace(parsed, path=str(each), name=None)
            if obstacle := next(self._obstacles(shape, name, queue), None):
                self.left_out.append(obstacle)
                continue
            found = [assess(shape, name, queue, within) for within in contexts]
            faults = (fault for assessment in found for fault in assessment.faults)
            charge = largest(assessment.requests for assessment in found)
            yield Judged(each, shape, charge, next(faults, None), pod_at_best(shape, Flavor(DEFAULT_FLAVOR), context))

    def _obstacles(self, shape: Shape, name: str, queue: ClusterQueue | None) -> Iterator[str]:
        context = self.seen.context
        for objection in objections(
            as_created(shape.pod, shape.namespace, context), context.limits_in(shape.namespace)
        ):
            yield f"{shape} can never run: {objection}."
        findings = shape_findings({name: queue} if queue else {}, {name: [shape]}, self.seen.supply, context, PREFIX)
        yield from (finding.what for finding in findings if finding.severity is Severity.ERROR)


def largest_shapes(judged: Iterable[Judged]) -> list[Judged]:
    """Every CronJob, and of the rest those that no other covers. What fits them all fits everything that was seen."""

    def placed(each: Judged) -> object:
        return each.shape.pod.placement, each.shape.pod.runtime_class, each.shape.topology

    shown: list[Judged] = []
    for alike in grouped(sorted(judged, key=lambda each: each.work.rank), placed).values():
        cron_jobs = [each for each in alike if each.work.kind == CRON_JOB.kind]
        others: list[Judged] = []
        for each in alike[len(cron_jobs) :]:
            if not any(kept.covers(each) for kept in (*cron_jobs, *others)):
                others = [kept for kept in others if not each.covers(kept)] + [each]
        shown += cron_jobs + others
    return sorted(shown, key=lambda each: each.work.rank)


def shapes_variable(shapes: Mapping[str, Sequence[Judged]]) -> Noted:
    def entry(each: Judged) -> Noted:
        together = f" for its {each.shape.pod_count} Pods" if each.shape.pod_count > 1 else ""
        return Noted(each.work.manifest, f"From {each.work}, which is charged {amounts_text(each.charge)}{together}.")

    return Noted(
        {name: [*map(entry, found)] for name, found in shapes.items() if found},
        "The work that must always fit: a rollout refuses a budget that could never admit one of these. They are "
        "the CronJobs, the largest of the other work that was seen, and some that suits the smaller nodes.",
    )
