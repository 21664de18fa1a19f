"""Finished work for a forecast to go by."""

import json
from datetime import datetime, timedelta

from tests.support.kubectl import eventually


def ending_after(work, seconds):
    """The Job or Pod, made to succeed after that long."""
    template = work["spec"].get("template", work)
    template.setdefault("metadata", {})["annotations"] = {"lab.gatehouse/ends-after": f"{seconds}s"}
    return work


def moments(workload):
    """When each of its true conditions became so, in seconds."""
    conditions = workload.get("status", {}).get("conditions", ())
    true = (each for each in conditions if each["status"] == "True")
    return {each["type"]: datetime.fromisoformat(each["lastTransitionTime"]).timestamp() for each in true}


def run_to_the_end(lab, works, seconds=90):
    """They must be alone in one namespace. Returns their Workloads."""

    def finished():
        workloads = lab.kubectl.items("workloads", works[0]["metadata"]["namespace"])
        return sum("Finished" in moments(each) for each in workloads) == len(works) and workloads

    lab.kubectl.create(*works)
    return eventually(finished, seconds)


def as_if_they_ran_for(lab, works, seconds):
    """They run and end at once. Their admission is then dated back."""
    for workload in run_to_the_end(lab, [ending_after(each, 0) for each in works]):
        conditions = {each["type"]: each for each in workload["status"]["conditions"]}
        began = datetime.fromisoformat(conditions["Finished"]["lastTransitionTime"]) - timedelta(seconds=seconds)
        conditions["Admitted"]["lastTransitionTime"] = began.strftime("%FT%TZ")
        patch = json.dumps({"status": {"conditions": [*conditions.values()]}})
        place = workload["metadata"]["name"], "--namespace", workload["metadata"]["namespace"]
        lab.kubectl("patch", "workload", *place, "--subresource=status", "--type=merge", "--patch", patch)
