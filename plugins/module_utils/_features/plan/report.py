"""What the plan playbook publishes, and prints for people."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._base.errors import first_few, some_of
from ..._base.forecast_text import forecast_text
from ..._base.objects import JSON, dig, grouped
from ..._base.text import SEE_THE_FAILURE, cluster_headings, section, wrapped
from ..._records.names import RECORD_NAMESPACE
from .rules import NEVER, STARTS, UNDETERMINED, UNQUEUED, WAITS

FORMAT = 1

_WORK = {"would_start": "would start", "would_be_preempted": "would be preempted", "would_strand": "could never start"}
_LISTS = ("changes", "marked", *_WORK, "undetermined", "confirmations", "unconfirmed", "warnings")
_STEPS = ("release", "queues", "telemetry", "toggle")
_VERDICTS = {
    STARTS: "would start",
    WAITS: "would wait",
    NEVER: "would never start",
    UNQUEUED: "would start outside the quota",
    UNDETERMINED: "is undetermined",
}
_MOST_CHANGES, _MOST_DETAILS = 30, 8
_RECORD = f"ConfigMap {RECORD_NAMESPACE}/"
_NEW_LOCAL_QUEUES = "Work that already waits for a LocalQueue that is yet to be made is left out of this plan."


def plan_result(rehearsals: Mapping[str, JSON], unconfirmed: list[str], failed: list[str], *, offline: bool) -> JSON:
    """The plan of the hosts that have a rehearsal, which is their tasks' results. The `failed` hosts have none.

    Offline, what depends on a cluster is null.
    """
    deployments = {host: _deployment(host, rehearsal) for host, rehearsal in rehearsals.items()}
    result: JSON = {key: [item for each in deployments.values() for item in each[key]] for key in _LISTS}
    result["unconfirmed"] += unconfirmed
    # Hosts that share a cluster get the same answers.
    asked = {dig(each, "seen", "cluster_id"): host for host, each in reversed([*rehearsals.items()])}
    result["jobs"] = [
        {"deployment": host} | job
        for host, each in rehearsals.items()
        if host in asked.values()
        for job in dig(each, "asked", "jobs", default=())
    ]
    result["confirmations"] = sorted({*result["confirmations"]})
    unknown = dict.fromkeys(("changes", "marked", *_WORK, "undetermined", "confirmations") if offline else ())
    about = {"format": FORMAT, "offline": offline, "unplanned": failed}
    return about | result | unknown | {"deployments": {} if offline else deployments}


def _deployment(host: str, rehearsal: JSON) -> JSON:
    planned = (change for step in _STEPS for change in dig(rehearsal, step, "plan", "changes", default=()))
    # No step writes, so a namespace whose queue goes is moved in both steps: the queues' and the toggle's.
    changes = [*{repr(change): change for change in planned}.values()]
    was_on, is_on = (dig(rehearsal, step, "admission_enabled") for step in ("seen", "toggle"))
    if is_on is not None and is_on != was_on:
        changes.append({"action": "switch", "object": f"admission {'on' if is_on else 'off'}", "details": []})
    if dig(rehearsal, "metric_filter", "changed"):
        changes.append({"action": "update", "object": "CloudWatch's metric filter", "details": []})
    warnings = [
        each for step in (*_STEPS, "validation") for each in dig(rehearsal, step, "plan", "warnings", default=())
    ]
    if dig(rehearsal, "seen", "destinations") and any(each["object"].startswith("LocalQueue ") for each in changes):
        warnings.append(_NEW_LOCAL_QUEUES)
    reviews = [dig(rehearsal, step, "review", default={}) for step in _STEPS]
    return {key: [item for review in reviews for item in review.get(key, ())] for key in _LISTS} | {
        "confirmations": sorted({name for review in reviews for name in review.get("confirmations", ())}),
        "cluster": dig(rehearsal, "seen", "cluster"),
        "changes": [{"deployment": host} | change for change in changes if change["action"] != "mark"],
        "marked": [change["object"] for change in changes if change["action"] == "mark"],
        "warnings": warnings,
    }


def plan_lines(result: JSON) -> list[str]:
    lines = ["", *cluster_headings({host: each["cluster"] for host, each in result["deployments"].items()})]
    if at := result.get("at"):
        lines += wrapped(f"This plan is for the quotas of {at}, and the work that is there now.")
    if result["offline"]:
        lines.append(
            "No cluster was asked." if result["unplanned"] else "The inventory is valid. No cluster was asked."
        )
    unchanged = [host for host, each in result["deployments"].items() if not (each["changes"] or each["marked"])]
    for host, each in result["deployments"].items():
        if host not in unchanged:
            lines += ["", *wrapped(f"For {host}, rollout would:"), *_change_lines(each["changes"])]
            if each["marked"]:
                lines += wrapped(f"mark as its own, and leave as they are: {some_of(each['marked'])}", "- ")
            lines += section("Then, of the work that is there", [*_work_texts(each)] or ["None starts or is stopped."])
    if unchanged:
        lines += ["", *wrapped(f"Nothing changes for {some_of(unchanged)}.")]
    if result["unplanned"]:
        lines += ["", *wrapped(f"NO PLAN for {some_of(result['unplanned'])}. {SEE_THE_FAILURE}")]
    for host, jobs in grouped(result["jobs"], lambda job: job["deployment"]).items():
        lines += section(f"If submitted now to {host}, each by itself", [*map(_job_text, jobs)])
    lines += section("Warnings", result["warnings"])
    lines += section("As things are, rollout would refuse", result["unconfirmed"])
    needed = [f"{name}=true" for name in result["confirmations"] or ()]
    return [*lines, *section("The rollout needs these confirmations, each with -e", needed)][1:]


def _job_text(job: JSON) -> str:
    where = f" in {job['cluster_queue']}" if job["cluster_queue"] else ""
    flavors = f", in the flavor {some_of(job['flavors'])}" if job["flavors"] and job["verdict"] == STARTS else ""
    sentences = [
        f"{job['kind']} {job['namespace']}/{job['name']} {_VERDICTS[job['verdict']]}{where}{flavors}.",
        job["why"],
        job["would_preempt"] and f"It would preempt {some_of(job['would_preempt'])}.",
        job["may_preempt"] and f"It may preempt {some_of(job['may_preempt'])}.",
        forecast_text(job),
        job["verdict"] == NEVER and job["next"] and f"Next: {job['next']}.",
    ]
    return " ".join(filter(None, sentences))


def _change_lines(changes: list[JSON]) -> Iterator[str]:
    """Word the changes. The collection's own records take one line, at the end."""
    records = [each["object"].removeprefix(_RECORD) for each in changes if each["object"].startswith(_RECORD)]
    others = (each for each in changes if not each["object"].startswith(_RECORD))
    groups = grouped((each for each in others if each["object"] != f"Namespace {RECORD_NAMESPACE}"), _likeness)
    for (action, kind, details), alike in [*groups.items()][:_MOST_CHANGES]:
        yield from wrapped(f"{action} {kind} {some_of([each['object'].split()[-1] for each in alike], 5)}", "- ")
        yield from (f"  {line}" for detail in first_few(details, _MOST_DETAILS) for line in wrapped(detail, "  "))
    if len(groups) > _MOST_CHANGES:
        yield f"- make {len(groups) - _MOST_CHANGES} more changes, which kueue_plan_json lists"
    if records:
        yield from wrapped(f"update its records: {some_of([*dict.fromkeys(records)])}", "- ")


def _likeness(change: JSON) -> tuple[str, str, tuple[str, ...]]:
    """What changes must share to be told together: the action, the object without its name, and the details."""
    return change["action"], change["object"].rpartition(" ")[0], tuple(change["details"])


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
