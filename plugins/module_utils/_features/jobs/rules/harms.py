"""What an action on these jobs must not do unasked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...._base.errors import Refused, raise_refusals, some_of
from ...._base.objects import grouped
from ...._changes.review.harms import Confirmation, Harm
from ...._kueue.kinds import POD
from .job import Job, State
from .selection import VARIABLE, Selection

_ONLY_WAITING = f"Add states: [waiting] to {VARIABLE}"


def whole_ids(ids: frozenset[str], jobs: Sequence[Job], *, is_stopping: bool) -> frozenset[str]:
    """Replace the id of a job's part, such as a Deployment's Pod, with the job's. A part never stops the whole."""
    others = ids - {job.id for job in jobs}
    job_of = {part: job for job in (jobs if others else ()) for part in others & job.part_ids}
    if is_stopping:
        raise_refusals(
            [
                f"{part} is only a part of {job}. Nothing was changed. If you mean all of that, give the id {job.id}."
                for part, job in sorted(job_of.items())
            ]
        )
    return frozenset(job_of[each].id if each in job_of else each for each in ids)


def require_one_job_for_each_id(selection: Selection, jobs: Sequence[Job]) -> None:
    """Refuse an id that objects of several kinds have, unless the selection says which kinds it means."""
    alike = grouped(jobs, lambda job: job.id).values() if selection.ids and not selection.kinds else ()
    raise_refusals(
        [
            f"{same[0].id} is the id of {' and of '.join(f'a {job.kind}' for job in same)}. Nothing was changed. "
            f"Add kinds: [{same[0].kind}] or another to {VARIABLE}."
            for same in alike
            if same[1:]
        ]
    )


def require_at_most(verb: str, jobs: Sequence[Job], at_most: int) -> None:
    if len(jobs) > at_most:
        raise Refused(
            f"This would {verb} {len(jobs)} jobs, and kueue_jobs_at_most is {at_most}: "
            f"{some_of([job.id for job in jobs])}. Nothing was changed. Select fewer, or go on with "
            f"-e kueue_jobs_at_most={len(jobs)}"
        )


def stopping_harms(jobs: Sequence[Job]) -> Iterator[Harm]:
    """The harm of stopping those that run, for a selection that does not ask for them."""
    if running := [str(job) for job in jobs if job.state is State.RUNNING]:
        yield Harm(Confirmation.EVICT_WORK, f"This stops work that runs: {some_of(running)}.", _ONLY_WAITING)


def lost_pod_harms(jobs: Sequence[Job]) -> Iterator[Harm]:
    """The harm of holding Pods that run. Whoever asks for a hold expects to be able to release it."""
    if pods := [str(job) for job in jobs if job.kind == POD.kind and job.state is State.RUNNING]:
        what = f"Kueue stops a running Pod by deleting it, so no release brings these back: {some_of(pods)}."
        yield Harm(Confirmation.REMOVE, what, _ONLY_WAITING)
