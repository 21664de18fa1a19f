"""The runner's hook: how it gets into a Pod, and when a sandbox's time runs."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.hook.delivery import with_hook, without_hook
from ansible_collections.gatehouse.kueue.plugins.module_utils._hawk.hook.patience import Admitted, Wait, wait_of

NOW = 1000
GATED = {"spec": {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}]}}
HOMELESS = {"spec": {}}


def placed(second):
    since = {"type": "PodScheduled", "status": "True", "lastTransitionTime": f"1970-01-01T00:00:{second}Z"}
    return {"spec": {}, "status": {"conditions": [since]}}


@pytest.mark.parametrize(
    ("pods", "before", "since"),
    [
        ([GATED, GATED], None, NOW),
        ([GATED, GATED], Wait(Admitted.NONE, 5), NOW),
        ([GATED, GATED], Wait(Admitted.SOME, 5), NOW),
        ([placed(10), placed(20), GATED], None, 10),
        ([placed(10), GATED], Wait(Admitted.SOME, 5), 5),
        ([HOMELESS, GATED], Wait(Admitted.NONE, 5), NOW),
        ([placed(10), placed(20)], None, 20),
        ([placed(10), HOMELESS], Wait(Admitted.SOME, 5), NOW),
        ([placed(10), HOMELESS], Wait(Admitted.ALL, 5), 5),
        ([], Wait(Admitted.ALL, 5), 5),
    ],
)
def test_k2_the_time_limit_runs_only_while_a_sandbox_holds_quota(pods, before, since):
    assert wait_of(pods, before, NOW).since == since


def test_k5_only_the_runners_image_is_hooked_and_asked_for_its_path():
    runner = {"name": "runner", "image": "runner", "env": [], "resources": {"requests": {"cpu": "1"}}}
    told = {"name": "told", "image": "runner", "env": [{"name": "PYTHONPATH", "value": "/app"}]}
    proxy = {"name": "proxy", "image": "has-no-shell"}
    pod = {"initContainers": [proxy | {"name": "sidecar"}], "containers": [runner, told, proxy]}

    hooked = with_hook(pod)

    reader, sidecar = hooked["initContainers"]
    assert (reader["image"], reader["resources"], sidecar["name"]) == ("runner", runner["resources"], "sidecar")
    assert hooked["containers"][1]["env"] == [{"name": "PYTHONPATH", "value": "/opt/gatehouse-kueue:/app"}]
    assert hooked["containers"][2] == proxy
    assert without_hook(hooked) == pod
