"""Find the jobs of many Pods that Kueue admits one Pod at a time, because it has no integration for their kind."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ...._base.errors import some_of
from ...._base.finding import Finding, Severity
from ...._base.objects import JSON, is_terminating, labels_of, namespace_of
from ...._base.remedies import REINSTALL
from ...._kueue.kinds import BATCH_KINDS, JobKind
from ...._kueue.labels import QUEUE_LABEL
from ...._kueue.workloads import Ancestors, owners_of

_BATCH = {kind.kind for kind in BATCH_KINDS}


@dataclass
class PodByPod:
    """Looks at each Pod that is queued by itself, for an owner that Kueue could admit as a whole."""

    ancestors: Ancestors
    integrated: Collection[str]
    """The kinds that Kueue manages here."""
    _waits: dict[tuple[str, str, str], set[bool]] = field(default_factory=lambda: defaultdict(set))

    def see(self, kind: JobKind, part: JSON) -> None:
        """Look at a Pod, or at a Job, which is queued by itself if it is a part of a JobSet."""
        if QUEUE_LABEL not in labels_of(part) or kind.ending(part) or is_terminating(part):
            return
        owners = [owner for owner in self.ancestors(owners_of(part)) if owner.kind in _BATCH]
        if owners and owners[-1].kind not in self.integrated:
            self._waits[owners[-1].kind, namespace_of(part), owners[-1].name].add(kind.is_suspended(part))

    def findings(self) -> Iterator[Finding]:
        for is_split, severity in ((True, Severity.ERROR), (False, Severity.WARNING)):
            if jobs := sorted(job for job, waits in self._waits.items() if (len(waits) > 1) is is_split):
                kinds = some_of(sorted({kind for kind, _namespace, _name in jobs}))
                risk = "Some run and hold quota while others wait" if is_split else "Each may get only some of its Pods"
                what = (
                    "Queued Pod by Pod, and not as a whole: "
                    f"{some_of([f'{kind} {namespace}/{name}' for kind, namespace, name in jobs], 5)}. "
                    f"{risk}, which can last for ever."
                )
                step = f"add {kinds} to kueue_integrations if that is set, {REINSTALL}, and submit that work again"
                yield Finding("pod_by_pod", what, step, severity=severity)
