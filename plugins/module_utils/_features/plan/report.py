"""What the plan playbook publishes, and prints for people."""

from collections.abc import Iterator, Mapping

from ..._base.errors import some_of
from ..._base.objects import JSON, dig, grouped
from ..._base.text import section, wrapped
from ..._site.names import RECORD_NAMESPACE

FORMAT = 1

_WORK = {"would_start": "would start", "would_be_preempted": "would be preempted", "would_strand": "could never start"}
_LISTS = ("changes", "marked", *_WORK, "undetermined", "unconfirmed", "warnings")
_STEPS = ("release", "queues", "telemetry", "toggle")
_MOST_CHANGES, _MOST_DETAILS = 30, 8
_NEW_WAYS = "Work that already waits for a LocalQueue that is yet to be made is left out of this plan."


def plan_result(rehearsals: Mapping[str, JSON], unconfirmed: list[str], *, offline: bool) -> JSON:
    """A rehearsal has the results of one host's tasks. Offline, what depends on a cluster is null."""
    deployments = {host: _deployment(host, rehearsal) for host, rehearsal in rehearsals.items()}
    result: JSON = {key: [item for each in deployments.values() for item in each[key]] for key in _LISTS}
    result["unconfirmed"] += unconfirmed
    unknown = dict.fromkeys(("changes", "marked", *_WORK, "undetermined") if offline else ())
    return {"format": FORMAT, "offline": offline, **result, **unknown, "deployments": {} if offline else deployments}


def _deployment(host: str, rehearsal: JSON) -> JSON:
    changes = [change for step in _STEPS for change in dig(rehearsal, step, "plan", "changes", default=())]
    was_on, is_on = (dig(rehearsal, step, "admission_enabled") for step in ("seen", "toggle"))
    if is_on is not None and is_on != was_on:
        changes.append({"action": "switch", "object": f"admission {'on' if is_on else 'off'}", "details": []})
    if dig(rehearsal, "metric_filter", "changed"):
        changes.append({"action": "update", "object": "CloudWatch's metric filter", "details": []})
    warnings = [
        each for step in (*_STEPS, "validation") for each in dig(rehearsal, step, "plan", "warnings", default=())
    ]
    if dig(rehearsal, "seen", "destinations") and any(each["object"].startswith("LocalQueue ") for each in changes):
        warnings.append(_NEW_WAYS)
    outlook = dig(rehearsal, "queues", "outlook", default={})
    return {key: outlook.get(key, []) for key in _LISTS} | {
        "changes": [{"deployment": host} | change for change in changes if change["action"] != "mark"],
        "marked": [change["object"] for change in changes if change["action"] == "mark"],
        "warnings": warnings,
    }


def plan_lines(result: JSON) -> list[str]:
    lines = ["", "The inventory is valid. No cluster was asked."] if result["offline"] else []
    unchanged = [host for host, each in result["deployments"].items() if not (each["changes"] or each["marked"])]
    for host, each in result["deployments"].items():
        if host not in unchanged:
            lines += ["", *wrapped(f"For {host}, rollout would:"), *_change_lines(each["changes"])]
            marked = each["marked"] and f"mark as its own, and leave as they are: {some_of(each['marked'])}"
            lines += wrapped(marked or "", "- ")
            lines += section("Then, of the work that is there", [*_work_texts(each)] or ["None starts or is stopped."])
    lines += ["", *wrapped(f"Nothing changes for {some_of(unchanged)}.")] if unchanged else []
    lines += section("Warnings", result["warnings"])
    return [*lines, *section("As things are, rollout would refuse", result["unconfirmed"])][1:]


def _change_lines(changes: list[JSON]) -> list[str]:
    """Changes with no details are told together, by kind."""
    told = [each for each in changes if f" {RECORD_NAMESPACE}" not in each["object"]]
    records = [each["object"].partition("/")[2] for each in changes if f" {RECORD_NAMESPACE}/" in each["object"]]
    groups = grouped(told, lambda each: (each["action"], each["object"].rsplit(" ", not each["details"])[0]))
    lines = []
    for (action, kind), alike in [*groups.items()][:_MOST_CHANGES]:
        names = some_of([each["object"].removeprefix(kind).strip() for each in alike], 5)
        details = alike[0]["details"]
        more = [f"and {len(details) - _MOST_DETAILS} more"] * (len(details) > _MOST_DETAILS)
        lines += wrapped(f"{action} {kind} {names}", "- ")
        lines += (f"  {line}" for detail in details[:_MOST_DETAILS] + more for line in wrapped(detail, "  "))
    rest = len(groups) - _MOST_CHANGES
    lines += [f"- make {rest} more changes, which kueue_plan_json lists"] * (rest > 0)
    return lines + wrapped(f"update its records: {some_of([*dict.fromkeys(records)])}" * bool(records), "- ")


def _work_texts(deployment: JSON) -> Iterator[str]:
    for key, words in _WORK.items():
        if names := deployment[key]:
            yield f"{len(names)} {words}: {some_of(names)}"
    if enrolled := [each["object"].split()[-1] for each in deployment["changes"] if each["action"] == "enrol"]:
        yield f"What runs in {some_of(enrolled)} goes on outside the quota. New work there waits for quota."
    for each in deployment["undetermined"]:
        ways = {"may start": each["may_start"], "may be preempted": each["may_be_preempted"]}
        told = "; ".join(f"{len(names)} {words}: {some_of(names)}" for words, names in ways.items() if names)
        yield f"{told}. {each['why']}"
