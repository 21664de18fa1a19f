"""A change in the form that the plan playbook tells it."""

from __future__ import annotations

import re

from .._base.names import MANAGED_BY_LABEL, MANAGER
from .._base.objects import JSON
from .._kube import Change
from .._kueue.cluster_queue import BEST_EFFORT_FIFO, NEVER
from .._records.names import STANDING_LABEL
from .fields import field_label, fields_of, is_quota, is_repetition
from .masking import masked_change

_OUR_KEY = rf"{re.escape(MANAGED_BY_LABEL)}|{re.escape(MANAGER)}/(manifest|origin|applied-.*)"
# Without a key, the path stands for an empty mapping.
_MARK = re.compile(rf"metadata\.(labels|annotations)(\.({_OUR_KEY}))?")
_STANDING = f"metadata.labels.{STANDING_LABEL}"
_MANAGED = f"metadata.labels.{MANAGED_BY_LABEL}"
_TOLD_OF_NEW = re.compile(
    r"chart_version|spec\.(cohortName|parentName|queueingStrategy|stopPolicy|preemption|fairSharing"
    r"|flavorFungibility|admissionScope|admissionChecksStrategy|concurrentAdmissionPolicy)(\..*)?"
)
_LONGEST_VALUE = 60


def as_planned(change: Change) -> JSON:
    """Describe a change for the playbook plan: its action, its object and the fields that differ.

    Of a new object only the cohort, the policies, the quotas and the chart's version are told. The action `mark`
    changes only our own marks.
    """
    change = masked_change(change)
    before, after = (dict(fields_of(obj or {})) for obj in (change.before, change.after))
    differing = [path for path in before | after if before.get(path) != after.get(path)]
    if change.before and change.after and all(map(_MARK.fullmatch, differing)):
        is_let_go = _MANAGED in before and _MANAGED not in after
        return {"action": "let go of" if is_let_go else "mark", "object": change.subject, "details": []}
    if change.before and change.after and _STANDING in differing:
        return {"action": "enrol" if _STANDING in after else "take out", "object": change.subject, "details": []}
    differing = [path for path in differing if not is_repetition(path)]
    if change.before is None:
        told = sorted((path for path in differing if _is_told_of_new(path, after[path])), key=is_quota)
        details = [f"{field_label(path)}: {after[path]}" for path in told]
    else:
        details = [_told(path, before.get(path), after.get(path)) for path in differing if change.after is not None]
    return {"action": change.verb, "object": change.subject, "details": details}


def _is_told_of_new(path: str, value: str) -> bool:
    is_default = value in (NEVER, "None", BEST_EFFORT_FIFO)
    return is_quota(path) or (bool(_TOLD_OF_NEW.fullmatch(path)) and not is_default)


def _told(path: str, before: str | None, after: str | None) -> str:
    if len(f"{before}{after}") > 2 * _LONGEST_VALUE:
        return f"{field_label(path)} changes"
    return f"{field_label(path)}: {'unset' if before is None else before} -> {'unset' if after is None else after}"
