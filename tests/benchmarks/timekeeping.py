"""A pass of the timekeeper with nothing due, beside a full status."""

import json

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.names import ours
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import EVENT
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import concurrently

from tests.support.ansible import lab_inventory
from tests.support.runs import Run

from .backlog import DEPLOYMENT
from .table import within
from .track import Contender, expect, say


def timekeeper(track):
    """Every queue has both limits, so each pass reads every Workload. In the second row each also has its Event."""
    ansible, waiting = track.cluster.ansible, track.backlog.workloads
    ordinary = lab_inventory()["all"]["hosts"][DEPLOYMENT]["kueue_queues"]
    limited = {
        name: entry | {"max_run_time": "50w", "max_wait": "50w", "limit_services": True}
        for name, entry in ordinary.items()
    }

    def playbook(name, check, **variables):
        command = track.playbook(f"gatehouse.kueue.{name}", "--limit", DEPLOYMENT, "-e", json.dumps(variables))
        return Contender(
            lambda: ["env", "ANSIBLE_SHOW_CUSTOM_STATS=1", *command],
            lambda lap: check(Run(0, lap.output).stats[f"gatehouse_{name}"][DEPLOYMENT]),
        )

    def sees_all(report):
        expect("the waiting work", sum(queue["causes"]["waiting_for_quota"] for queue in report["queues"]), waiting)

    def does_nothing(published):
        return lambda result: expect("what the pass did", (result["done"], result["published"]), ([], published))

    ansible.succeeds("queues", deployment=DEPLOYMENT, queues=limited, timekeeper="external")
    say(f"writing {waiting:,} Events")
    ansible.succeeds("timekeeper", status_publish=True, status_publish_limit=waiting)
    quiet, publishing, status = track.race(
        playbook("timekeeper", does_nothing(None)),
        playbook("timekeeper", does_nothing({"waiting": waiting, "written": 0, "left": 0}), kueue_status_publish=True),
        playbook("status", sees_all),
    )
    concurrently(lambda event: track.api.delete(EVENT, event), [*track.api.list(EVENT, labels=ours()["labels"])])
    ansible.succeeds("queues", deployment=DEPLOYMENT, queues=ordinary, remove=True)
    work = "`timekeeper` with nothing due"
    yield within(work, quiet.seconds, "a full `status`", status.seconds, 1.5)
    yield within(f"{work}, and an Event on each job", publishing.seconds, "a full `status`", status.seconds, 1.5)
    say(f"its peak memory was {publishing.mebibytes:.0f} MiB")
