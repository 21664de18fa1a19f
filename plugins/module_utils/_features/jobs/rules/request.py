"""What the module jobs is asked to do, parsed and checked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from ...._base.checks import int32, object_name_faults, require_seconds
from ...._base.errors import raise_faults
from ...._base.names import name_faults
from ...._base.objects import JSON
from ...._records.names import JobLabels, label_domain_faults
from ...._records.users import UserLabel, user_label_faults
from .selection import Selection

LIST, HOLD, RELEASE, PRIORITY, DELETE = ACTIONS = ("list", "hold", "release", "priority", "delete")
_PRIORITY = "kueue_jobs_priority"


@dataclass(frozen=True)
class Request:
    selection: Selection
    action: str
    priority: str | int | None
    """The name of a class, or a number."""
    at_most: int
    deployment: str | None
    user_label: UserLabel
    seconds: int

    @classmethod
    def parse(cls, options: JSON) -> Self:
        selection, priority = Selection.parse(options["select"]), options["priority"] or None
        require_seconds(options, timeout=1)
        raise_faults(
            _priority_faults(options["action"], priority),
            [] if options["at_most"] >= 1 else [f"kueue_jobs_at_most is {options['at_most']}. Use 1 or more."],
            [] if options["deployment"] is None else name_faults("deployment", options["deployment"]),
            label_domain_faults("label_domain", options["label_domain"]),
            user_label_faults("kueue_user_label", options["user_label"]),
        )
        return cls(
            selection=selection,
            action=options["action"],
            priority=int(priority) if priority and _is_number(priority) else priority,
            at_most=options["at_most"],
            deployment=options["deployment"],
            user_label=UserLabel(options["user_label"], [JobLabels(options["label_domain"])]),
            seconds=options["timeout"],
        )


def _priority_faults(action: str, priority: str | None) -> Iterator[str]:
    if priority is None:
        if action == PRIORITY:
            yield f"kueue_jobs_action is priority, and {_PRIORITY} is empty. Give a class, such as low, or a number."
    elif action != PRIORITY:
        yield f"{_PRIORITY} is {priority!r}, and kueue_jobs_action is {action}. Give kueue_jobs_action=priority."
    else:
        yield from (int32 if _is_number(priority) else object_name_faults)(priority, _PRIORITY)


def _is_number(word: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]+", word))
