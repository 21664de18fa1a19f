"""kueue_namespaces: the standing namespaces, as an operator writes them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from .._base.checks import MOST_NAMESPACES, list_of, one_of, record, repeated, shown, then
from .._base.errors import raise_faults
from .._base.names import is_label_value, name_faults
from .._base.objects import JSON
from .._records.names import is_system_namespace, role_of
from .._records.namespaces import EXEMPT, QUEUE
from .._records.records import PublishedQueues
from .queues.budgets import role_faults, unknown_queue_fault


class Standing(NamedTuple):
    """What is asked for one standing namespace. Without `services`, an earlier choice stays."""

    role: str
    services: str | None = None
    is_listed: bool = False
    """Whether it is to be taken out again when it leaves kueue_namespaces."""


def parse_namespaces(
    raw: object, variable: str, *, role_required: bool = True, listed: bool = False
) -> dict[str, Standing]:
    """The standing namespaces by name. An entry that needs no role and gives none gets the empty role.

    `listed` says that these are all of kueue_namespaces, and marks each entry `is_listed`.
    """
    if isinstance(raw, list) and len(raw) > MOST_NAMESPACES:
        raise_faults([f"{variable} has {len(raw)} entries. Give at most {MOST_NAMESPACES} at once."])

    def choice_faults(entry: JSON, path: str) -> Iterator[str]:
        if entry.get("queue") and entry.get("role") not in (None, role_of(entry["queue"])):
            yield f"{path}: it has the queue {entry['queue']} and the role {entry['role']}. Keep one."
        elif role_required and not (entry.get("queue") or entry.get("role")):
            yield f"{path}.queue: missing. Add it, or a role."

    def standing(entry: JSON) -> Standing:
        role = role_of(entry.get("queue") or entry.get("role") or "")
        return Standing(role, entry.get("services"), is_listed=listed)

    fields = {"name": _name_faults, "queue": _queue_faults, "role": role_faults, "services": one_of(EXEMPT, QUEUE)}
    raise_faults(list_of(then(record(fields, required=["name"], closed=True), choice_faults))(raw, variable))
    entries = {(each["name"], standing(each)) for each in (raw if isinstance(raw, list) else [])}
    twice = sorted(repeated(name for name, _entry in entries))
    raise_faults(f"{variable} gives {name} two queues, or two choices of services. Keep one entry." for name in twice)
    return dict(sorted(entries))


def with_known_roles(namespaces: Mapping[str, Standing], published_queues: PublishedQueues) -> dict[str, Standing]:
    return {name: each._replace(role=published_queues.role_for(each.role)) for name, each in namespaces.items()}


def _queue_faults(queue: object, path: str) -> Iterator[str]:
    if not (isinstance(queue, str) and is_label_value(queue)):
        yield f"{path}: found {shown(queue)}. Give a key of kueue_queues, or a ClusterQueue of kueue_manifests."


def roles_of(namespaces: Mapping[str, Standing]) -> dict[str, str]:
    return {name: standing.role for name, standing in namespaces.items()}


def unknown_role_faults(roles: Mapping[str, str], known: Collection[str], variable: str) -> list[str]:
    """One fault for each role that no queue has, however many namespaces name it."""
    first_with = {role: name for name, role in reversed([*roles.items()]) if role not in known}
    return [
        unknown_queue_fault(f"The queue or role of {name} in {variable}", role, known)
        for role, name in first_with.items()
    ]


def _name_faults(name: object, path: str) -> Iterator[str]:
    if not isinstance(name, str):
        yield f"{path}: found {shown(name)}. Put the name in quotes."
    elif is_system_namespace(name):
        yield f"{path} is {name!r}, a system namespace. An outage of Kueue would block its Pods. Remove it."
    else:
        yield from name_faults(path, name)
