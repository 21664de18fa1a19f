"""What the hook adds to installing a sandbox through inspect-k8s-sandbox, on a lab of its own."""

from statistics import median

from tests.benchmarks.table import within
from tests.benchmarks.track import expect
from tests.support.incidents import submit
from tests.support.local_runner import LocalRunner, sandbox_values

_SANDBOXES_A_RUN = 5


def hook(track):
    cluster = track.cluster
    cluster.ansible.playbook("rollout", "--limit", "staging", kueue_rollout_stage="install").succeeded()
    cluster.ansible.playbook("enroll").succeeded()
    for name in ("hooked", "plain"):
        expect(
            "the hook",
            submit(cluster, name, job_type="eval-set", runner_hook=name == "hooked")["hooked"],
            name == "hooked",
        )

    def seconds(runner):
        track.wait_until_idle()
        result = runner.install(sandbox_values("100m", "100m", "100m"), remove=True)
        expect("the error", result.get("error"), None)
        return result["seconds"]

    with LocalRunner(cluster, "hooked") as hooked, LocalRunner(cluster, "plain") as plain:
        rounds = [(seconds(hooked), seconds(plain)) for _ in range(track.runs * _SANDBOXES_A_RUN)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    yield within("a sandbox of three services, until ready", ours, "without the hook", theirs, 1.25)
