"""Files are private, and diffs and plans mask what may be secret."""

import json
import os

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.event_log import append_event
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.files import replace_file
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.diffs import as_diff
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.plans import as_planned
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.shown_values import shown_release
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Change

CHANGED = "******** -> ******** (changed)"


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.mark.usefixtures("open_umask")
@pytest.mark.parametrize(("before", "after"), [(None, 0o600), (0o600, 0o600), (0o400, 0o400), (0o644, 0o600)])
def test_a_report_is_private_and_its_mode_never_widens(tmp_path, before, after):
    path = tmp_path / "report"
    if before:
        path.touch(mode=before)
    replace_file(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", after)


@pytest.mark.usefixtures("open_umask")
@pytest.mark.parametrize(("before", "after"), [(None, 0o600), (0o640, 0o640)])
def test_a_new_event_log_is_private_and_an_agents_keeps_its_mode(tmp_path, before, after):
    path = tmp_path / "events"
    if before:
        path.touch(mode=before)
    append_event(str(path), {"user": "someone"}, "Done")
    assert (json.loads(path.read_text()), path.stat().st_mode & 0o777) == ({"user": "someone"}, after)


def pod_spec(password, key="containers"):
    reference = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "api"}}}
    variables = [{"name": "SAME", "value": "hush-same"}, {"name": "PASSWORD", "value": password}, reference]
    return {key: [{"name": "main", "image": "idle", "env": variables}]}


def applied_by_kubectl(password):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(pod_spec(password))}
    return {"metadata": {"annotations": annotations}}


def with_config(config):
    return shown_release("0.19.4", {"managerConfig": {"controllerManagerConfigYaml": json.dumps(config)}})


@pytest.mark.parametrize(
    "holding",
    [
        lambda password: {"spec": pod_spec(password)},
        lambda password: {
            "spec": {"jobTemplate": {"spec": {"template": {"spec": pod_spec(password, "initContainers")}}}}
        },
        lambda password: {"spec": {"workerGroupSpecs": [{"template": {"spec": pod_spec(password)}}]}},
        lambda password: {"spec": {"env": {"PASSWORD": password}}},
        applied_by_kubectl,
        lambda password: shown_release(
            "0.19.4", {"controllerManager": {"manager": {"podAnnotations": {"a": password}}}}
        ),
        lambda password: shown_release("0.19.4", {"extraArgs": [password]}),
        lambda password: with_config({"multiKueue": {"origin": password}}),
    ],
)
def test_a_value_is_masked_and_its_change_is_shown(holding):
    old, new = holding("hush-old"), holding("hush-new")
    changes = [Change("it", before, after) for before, after in ((None, new), (old, new), (old, None))]
    assert "hush" not in json.dumps([[as_diff(change), as_planned(change)] for change in changes])

    diff, (detail,) = as_diff(changes[1]), as_planned(changes[1])["details"]
    assert (diff["before"].count("(changed)"), diff["after"].count("(changed)")) == (0, 1)
    assert detail.endswith(CHANGED)


def test_names_and_references_stay_and_a_moved_variable_has_not_changed():
    moved = pod_spec("hush")
    moved["containers"][0]["env"].reverse()
    shown = as_diff(Change("it", pod_spec("hush"), moved))["after"]
    assert all(word in shown for word in ("PASSWORD", "secretKeyRef", "keys", "idle"))
    assert "changed" not in shown


def test_the_values_that_have_variables_of_their_own_are_shown():
    before, after = (shown_release("0.19.4", {"controllerManager": {"replicas": count}}) for count in (1, 2))
    assert as_planned(Change("it", before, after))["details"] == ["values.controllerManager.replicas: 1 -> 2"]
