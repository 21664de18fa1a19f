"""The API server and the controller restart under the backlog, while it is counted."""

import time

from tests.support.counting import counting

from .backlog import DEPLOYMENT, QUEUES
from .table import Row

_OUTAGE_SECONDS = 5


def restarts(track):
    cluster, waiting = track.cluster, track.backlog.workloads
    counts = {
        "drain": (
            {"deployment": DEPLOYMENT, "timeout": 0},
            lambda result: result["remaining_count"] == waiting + len(QUEUES),
        ),
        "queue_info": (
            {"detail": True},
            lambda result: sum(sum(queue["causes"].values()) for queue in result["queues"]) == waiting,
        ),
    }
    outages = {"API server": cluster.lab.api_server_stopped, "controller": cluster.kubectl.controller_stopped}
    for name, stopped in outages.items():
        track.wait_until_idle()
        with counting(cluster, counts) as tally, stopped():
            time.sleep(_OUTAGE_SECONDS)
        # A wrong count has raised by now.
        outcome = f"{tally['right']} right, {tally['failed']} failed"
        yield Row(f"counts while the {name} restarts", outcome, target="none wrong", met=True)
