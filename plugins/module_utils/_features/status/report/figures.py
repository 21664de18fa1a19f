"""Amounts and durations, rounded for people. The terminal and the page show the same figures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from ...._base.amounts import above_zero, read_amounts
from ...._base.errors import first_few, some_of
from ...._base.objects import JSON, dig, grouped
from ...._base.quantity import Quantity
from ...._base.text import amount_text, amounts_text
from ...._live.work.findings import missing_queue_finding
from ...._records.hold_mark import Hold


class Usage(NamedTuple):
    resource: str
    share: float
    text: str

    @property
    def percent(self) -> str:
        """The share in percent, which is neither 0 nor 100 unless it really is."""
        whole = round(self.share * 100)
        return f"{min(max(whole, 1), 99) if 0 < self.share < 1 else whole}%"


def usages(queue: JSON) -> Iterator[Usage]:
    for resource, budget in queue["budget"].items():
        reserved = queue["reserved"][resource]
        whole, part = Quantity.parse(budget).value, Quantity.parse(reserved).value
        share = _share(part, whole)
        yield Usage(resource, share, f"{amount_text(resource, reserved)} of {amount_text(resource, budget)}")


def usages_by_flavor(queue: JSON) -> dict[str, list[Usage]]:
    """The use of each flavor, under an empty name if there is only one. Zeros that only fill a group are left out."""
    if len(queue["flavors"]) < 2:
        return {"": [*usages(queue)]}

    def has_any(flavor: JSON, usage: Usage) -> bool:
        return bool(usage.share or Quantity.parse(flavor["budget"][usage.resource]))

    found = {each["name"]: [use for use in usages(each) if has_any(each, use)] for each in queue["flavors"]}
    return {name: each for name, each in found.items() if each} or {"": [*usages(queue)]}


def fullest(queue: JSON) -> Usage | None:
    """The resource of which the largest share is reserved, named with its flavor if there are several."""
    named = (
        usage._replace(resource=f"{usage.resource.rpartition('/')[2]} in {flavor}") if flavor else usage
        for flavor, each in usages_by_flavor(queue).items()
        for usage in each
    )
    return max(named, key=lambda usage: usage.share, default=None)


def _share(part: Fraction, whole: Fraction) -> float:
    if whole:
        return float(part / whole)
    return 1.0 if part > 0 else 0.0


def sharing(queue: JSON) -> str | None:
    """What it borrows and lends, for a queue in a cohort."""
    if not queue.get("cohort"):
        return None

    def some(key: str) -> str:
        if queue[key] is None:
            return "unknown"
        parts = {each["name"]: above_zero(read_amounts(each[key])) for each in queue["flavors"]}
        of_flavors = [f"{amounts_text(part)} in {name}" for name, part in parts.items() if part and len(parts) > 1]
        return "; ".join(of_flavors) or amounts_text(above_zero(read_amounts(queue[key])))

    return f"Cohort {queue['cohort']}. Borrowed: {some('borrowed')}. Lent: {some('lent')}."


def preemption_texts(queue: JSON) -> list[str]:
    def text(each: JSON) -> str:
        by = f"{each['by'] or 'work'} of {each['by_queue']}" if each["by_queue"] else each["by"] or "other work"
        return (
            f"{each['work']} was preempted by {by}, due to {each['reason']}{'' if each['at'] else ', and runs again'}."
        )

    shown = [*map(text, queue.get("preempted", ()))]
    more = queue.get("preempted_count", 0) - len(shown)
    return [*shown, f"And {more} more."] if more > 0 else shown


def counts(queue: JSON) -> str:
    checks = queue["reserving"] - queue["admitted"]
    return f"{queue['admitted']} admitted, {f'{checks} reserved, ' if checks else ''}{queue['pending']} waiting"


def condition(queue: JSON) -> str:
    if queue["held"]:
        return "held"
    return "" if queue["active"] else "not active"


def hold_text(queue: JSON) -> str | None:
    return f"It is {Hold(**queue['hold'])}." if queue.get("hold") else None


def timetable_texts(queue: JSON) -> list[str]:
    """Word the queue's open windows, the next one to open, and its allowance."""
    windows, allowance = queue.get("windows", ()), queue.get("allowance")
    texts = [
        f"The window {each['name']} is open{f' until {end}' if (end := each['until']) else ''}."
        for each in windows
        if each["open"]
    ]
    texts += [f"The window {each['name']} opens at {each['from']}." for each in windows if not each["open"]][:1]
    if allowance:
        texts.append(f"{'WARNING: it' if allowance['low'] else 'It'} {allowance['summary']}.")
    return texts


def timetable_overview(queues: Sequence[JSON]) -> list[str]:
    """Word each open window once with its queues, and each allowance that runs low."""
    opened = (
        (each["name"], each["until"], queue["name"])
        for queue in queues
        for each in queue.get("windows", ())
        if each["open"]
    )
    texts = [
        f"The window {name} is open{f' until {end}' if end else ''} for {some_of([each[2] for each in alike], 3)}."
        for (name, end), alike in grouped(opened, lambda each: each[:2]).items()
    ]
    low = (queue for queue in queues if dig(queue, "allowance", "low"))
    return first_few([*texts, *(f"{queue['name']} {queue['allowance']['summary']}." for queue in low)])


def work_name(entry: JSON) -> str:
    if entry["job_id"] is None:
        return f"{entry['namespace']}/{entry['name']}"
    return str(entry["job_id"] if entry["job_id"] == entry["name"] else f"{entry['job_id']}: {entry['name']}")


def fault_text(fault: JSON) -> str:
    others = f" and {fault['count'] - 1} more" if fault["count"] > 1 else ""
    return f"{fault['cause']}: {fault['kind']} {fault['namespace']}/{fault['name']}{others}. {fault['why']}"


def next_step(finding: JSON) -> str:
    return f"Next: {finding['next']}" + (f": {finding['command']}" if finding["command"] else ".")


def faults_of(report: JSON) -> list[JSON]:
    return [fault for part in (*report["queues"], report.get("unqueued", {})) for fault in part.get("faults", ())]


def exempt_texts(report: JSON) -> list[str]:
    texts = [
        f"{each['namespace']}: {amounts_text(each['requests'])} (Pods: {each['pods']})"
        for each in report.get("exempt_services", ())
        if each["pods"]
    ]
    return first_few(texts)


def outside_texts(report: JSON) -> list[str]:
    texts = [
        f"{each['kind']} {each['namespace']}/{each['name']}: {amounts_text(each['requests'])} (Pods: {each['pods']})"
        f", since {each['why']}"
        for each in report["outside_quota"]
        if not each["exempt"]
    ]
    return first_few(texts)


def missing_texts(report: JSON) -> list[str]:
    return first_few([f"{each.code}: {each}" for each in map(missing_queue_finding, report["missing_queues"])])


def not_understood(queue: JSON) -> str | None:
    return f"Not worked out here: {'; '.join(parts)}." if (parts := queue.get("not_understood")) else None


def toggle(report: JSON) -> str:
    return {True: "on", False: "off", None: "unknown"}[report["admission_enabled"]]
