"""Which jobs are meant: kueue_jobs_select, parsed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from ...._base.checks import MOST_NAMESPACES, Check, anything, did_you_mean, label_faults, record, shown
from ...._base.durations import duration_faults, parse_duration
from ...._base.errors import InvalidInput, raise_faults
from ...._base.names import as_label_value, is_dns_name, is_label_value, name_faults
from ...._base.objects import JSON, seconds_since
from ...._base.resources import WORKLOAD
from ...._hawk.job_names import job_id_faults
from ...._kueue.causes import Cause
from .job import RESOURCES, Job, State

VARIABLE = "kueue_jobs_select"

# `status` publishes an admission's state in Kueue's words, so those select too.
_STATES = {str(each): each for each in State if each is not State.FINISHED} | {
    "admitted": State.RUNNING,
    "queued": State.WAITING,
    "pending": State.WAITING,
}
_KINDS = [*RESOURCES, WORKLOAD.kind]


@dataclass(frozen=True)
class Selection:
    """What a job must be. Each field that is given must match, and within a field any one value does."""

    ids: frozenset[str] = frozenset()
    users: frozenset[str] = frozenset()
    namespaces: frozenset[str] = frozenset()
    queues: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()
    states: frozenset[State] = frozenset()
    causes: frozenset[str] = frozenset()
    labels: Mapping[str, str] = field(default_factory=dict)
    """The labels that a job must all have."""
    older_than: int | None = None

    @classmethod
    def parse(cls, given: JSON) -> Self:
        """Check the selection. A key without a value is a fault: an empty variable must not widen what is selected."""
        if not given:
            raise InvalidInput(
                f"{VARIABLE} is empty, and that never means all jobs. Give one or more of {', '.join(_CHECKS)}, "
                f"as in -e '{{{VARIABLE}: {{users: [alice]}}}}'."
            )
        empty = [key for key, value in given.items() if value in (None, "", [], {})]
        raise_faults(
            (f"{VARIABLE}.{key} is empty. Give it a value, or leave it out." for key in empty),
            record(_CHECKS, closed=True)({key: given[key] for key in given if key not in empty}, VARIABLE),
        )
        words: JSON = {
            key: frozenset(_words(value)) for key, value in given.items() if key not in ("labels", "older_than")
        }
        return cls(
            **words | {"states": frozenset(_STATES[each] for each in words.get("states", ()))},
            labels={key: as_label_value(value) for key, value in given.get("labels", {}).items()},
            older_than=parse_duration(given["older_than"]) if "older_than" in given else None,
        )

    @property
    def named_namespaces(self) -> frozenset[str]:
        return self.namespaces | {each.partition("/")[0] for each in self.ids if "/" in each}

    @property
    def scope(self) -> frozenset[str] | None:
        """The namespaces to read, or None if a job can be anywhere."""
        is_confined = self.namespaces or all("/" in each for each in self.ids)
        return (self.named_namespaces or None) if is_confined else None

    @property
    def asks_for_running_work(self) -> bool:
        return State.RUNNING in self.states if self.states else bool(self.ids)

    def matches_but_for_causes(self, job: Job, moment: datetime) -> bool:
        """Whether the job has all that is asked for. Its cause is costly to work out, so that is tested later."""
        if job.state is State.FINISHED and not self.ids:
            return False
        found: list[tuple[frozenset[Any], set[Any]]] = [
            (self.ids, {job.id}),
            (self.kinds, {job.kind}),
            (self.states, {job.state}),
            (self.namespaces, {job.namespace, *(each.job.namespace for each in job.pieces)}),
            (self.queues, {each.cluster_queue for each in job.pieces}),
        ]
        return (
            all(wanted & values for wanted, values in found if wanted)
            and (not self.users or any(map(job.user.is_named, self.users)))
            and self.labels.items() <= job.labels.items()
            and (self.older_than is None or seconds_since(job.created, moment) >= self.older_than)
        )


def _words(value: object) -> list[str]:
    """Read a list, or one value in its place. YAML may have taken a name for a number."""
    return [str(each) for each in (value if isinstance(value, list) else [value])]


def _each(rule: Check) -> Check:
    def check(value: object, path: str) -> Iterator[str]:
        values = value if isinstance(value, list) else [value]
        if len(values) > MOST_NAMESPACES:
            yield f"{path} has {len(values)} entries. Give at most {MOST_NAMESPACES} at once."
            return
        for each in values:
            if type(each) in (str, int) and str(each).strip():
                yield from rule(str(each), path)
            else:
                yield f"{path} holds {shown(each)}. Give a list of names, in quotes if they look like something else."

    return check


def _among(choices: list[str]) -> Check:
    def check(word: object, path: str) -> Iterator[str]:
        if word not in choices:
            yield f"{path} holds {shown(word)}. {did_you_mean(word, choices)}"

    return check


def _id(word: object, path: str) -> Iterator[str]:
    namespace, slash, name = str(word).partition("/")
    # A Pod group's name is a label's value.
    is_named = slash and not name_faults(path, namespace) and (is_dns_name(name) or is_label_value(name))
    if not is_named and job_id_faults(path, word):
        yield f"{path} holds {shown(word)}. Give exactly namespace/name, or the id of a job that submit made."


_CHECKS: dict[str, Check] = {
    "ids": _each(_id),
    "users": _each(anything),
    "namespaces": _each(lambda word, path: iter(name_faults(f"An entry of {path}", word))),
    "queues": _each(anything),
    "kinds": _each(_among(_KINDS)),
    "labels": label_faults,
    "states": _each(_among([*_STATES])),
    "causes": _each(_among(sorted({each.published for each in Cause if each is not Cause.IDLE}))),
    "older_than": duration_faults,
}
