"""The controller's memory and cold start, from the playbook `sizing` on a lab that holds nothing else."""

from tests.support.runs import Run

from .table import Row
from .track import WrongAnswer, say


def sizing(cluster, backlog, hold_seconds):
    cluster.ansible.playbook("rollout", "--limit", "staging", kueue_rollout_stage="install").succeeded()
    process = cluster.ansible.start(
        "sizing",
        kueue_sizing_jobs=backlog.jobs,
        kueue_sizing_pods=backlog.workloads - backlog.jobs,
        kueue_sizing_namespaces=2 * backlog.jobs,
        kueue_sizing_hold_seconds=hold_seconds,
        kueue_sizing_healthy_seconds=0,
    )
    lines = []
    for line in process.stdout:
        lines.append(line)
        if line.startswith("[staging "):
            say(line.rstrip())
    run = Run(process.wait(), "".join(lines))
    if run.code:
        raise WrongAnswer(f"sizing failed:\n{run.output}")

    result = run.stats["gatehouse_sizing"]["staging"]
    memory, cold_start = result["memory"], result["cold_start"]
    by_step = ", ".join(f"{step} {memory['peak_by_step'][step]}" for step in ("prepare", "hold", "watch"))
    yield Row(f"the controller's peak memory, with a hold of {hold_seconds} s", memory["peak"], by_step)
    answered = f"its webhook answers: {cold_start['webhook_seconds']} s"
    yield Row("the controller's cold start, until it admits", f"{cold_start['admission_seconds']} s", answered)
