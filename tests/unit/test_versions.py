"""The table of Kueue's versions."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue import versions
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.health import version_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.versions import KueueVersion

RELEASES = [KueueVersion.of("0.17.0"), *KueueVersion.of("0.17.0").later_releases()]


@pytest.mark.parametrize(
    ("gate", "having", "lacking"),
    [
        ("LendingLimit", "0.17.0 0.18.11", "0.19.0 0.20.0"),
        ("ConcurrentAdmission", "0.18.0 0.20.3", "0.17.8 0.17.99"),
        ("TASCacheNodeMatchResults", "0.17.8 0.18.4 0.19.0", "0.17.7 0.18.0 0.18.3"),
        ("LWSImmutableGroupSize", "0.18.5 0.19.1 0.20.0", "0.17.8 0.18.4 0.19.0"),
    ],
)
def test_a_gate_comes_to_each_minor_with_a_patch_release_of_its_own(gate, having, lacking):
    known = [text for text in f"{having} {lacking}".split() if KueueVersion.of(text).knows(gate)]
    assert known == having.split()


@pytest.mark.parametrize("version", RELEASES, ids=lambda version: version.text)
def test_every_release_starts_with_its_default_gates(version):
    assert version.unmet_dependencies({}) == {}


@pytest.mark.parametrize("row", versions._ROWS, ids=lambda row: row.releases)
def test_a_row_names_only_gates_that_its_releases_have(row):
    named = {*row.dependants, *" ".join(row.dependants.values()).split()}
    assert all(named <= KueueVersion.of(release).gates.keys() for release in row.releases.split())


@pytest.mark.parametrize(
    ("text", "count"),
    [("0.18.0", 0), ("0.19.0", 4), ("0.19.1", 3), ("0.19.6", 1), ("0.19.7", 0), ("0.20.0", 0), ("main", 0)],
)
def test_a_bug_is_known_until_the_patch_that_fixes_it(text, count):
    assert len(KueueVersion.of(text).known_bugs) == count


@pytest.mark.parametrize(
    ("text", "like"), [("0.16.4", "0.17.0"), *((text, RELEASES[-1].text) for text in ("0.99.0", "1.19.0", "main", ""))]
)
def test_a_version_that_is_not_supported_behaves_as_the_nearest(text, like):
    version = KueueVersion.of(text)
    assert (version.is_supported, version.gates) == (False, KueueVersion.of(like).gates)


@pytest.mark.parametrize(
    ("image", "label", "version"),
    [
        ("example.org/kueue:main", "v0.20.0", "0.20.0"),
        ("example.org:5000/kueue:v0.19.4@sha256:00", None, "0.19.4"),
        ("example.org:5000/kueue@sha256:00", None, "unknown"),
    ],
)
def test_the_version_comes_from_the_label_or_else_the_tag(image, label, version):
    pod = {"spec": {"containers": [{"name": "manager", "image": image}]}}
    labels = {"app.kubernetes.io/version": label} if label else {}
    assert version_of({"metadata": {"labels": labels}, "spec": {"template": pod}}) == version


@pytest.mark.parametrize("text", ["0.17.8", "0.19.4"])
@pytest.mark.parametrize(
    ("setting", "is_on"),
    [(None, False), ({"enable": False}, False), ({"timeout": "1m"}, False), ({"enable": True}, True)],
)
def test_a_v1beta1_configuration_waits_for_pods_only_if_it_says_so(text, setting, is_on):
    config = {"apiVersion": "config.kueue.x-k8s.io/v1beta1", "waitForPodsReady": setting}
    assert KueueVersion.of(text).waits_for_pods_ready(config, {}) is is_on


@pytest.mark.parametrize(
    ("text", "is_listed"), [("0.17.8", True), ("0.17.9", False), ("v0.19.7 ", True), ("0.20.1", False), (None, False)]
)
def test_the_table_reaches_only_as_far_as_its_last_row_for_a_minor(text, is_listed):
    assert KueueVersion.of(text).is_listed is is_listed


def test_later_releases_begin_after_this_one():
    assert [each.text for each in KueueVersion.of("0.19.6").later_releases()] == ["0.19.7", "0.20.0"]


@pytest.mark.parametrize(
    ("kind", "obj", "effects"),
    [
        ("StatefulSet", {"spec": {"replicas": 0}}, ["keeps the quota of evicted work that has no Pods"]),
        ("StatefulSet", {"status": {"currentRevision": "a", "updateRevision": "a"}}, []),
        (
            "StatefulSet",
            {"status": {"currentRevision": "a", "updateRevision": "b"}},
            ["starts Pods without quota in a rolling update"],
        ),
        ("Job", {"spec": {"parallelism": 2, "completions": 1}}, ["gives away the quota of Pods that still run"]),
        ("Job", {"spec": {"completions": 1}}, []),
        ("Job", {"spec": {"parallelism": 9}}, []),
    ],
)
def test_the_work_that_a_known_bug_touches(kind, obj, effects):
    bugs = KueueVersion.of("0.19.4").known_bugs
    assert [bug.effect for bug in bugs if bug.kind == kind and bug.touches(obj)] == effects


@pytest.mark.parametrize(
    ("trait", "having", "lacking"),
    [
        ("MATCHES_OWN_FLAVOR_LABELS", "0.17.6 0.18.2 0.19.0", "0.17.5 0.18.1"),
        ("CHARGES_POD_LIMITS", "0.17.7 0.18.3 0.19.0", "0.17.6 0.18.2"),
        ("WAITS_FOR_PODS_READY", "0.19.0", "0.18.11"),
        ("AVOIDS_FLAVORS_WITHOUT_CANDIDATES", "0.18.5 0.19.1", "0.17.8 0.18.4 0.19.0"),
        ("CHARGES_LIMIT_BEFORE_DEFAULT", "0.18.7 0.19.3", "0.18.6 0.19.2"),
        ("RESERVES_PODS_RESOURCE", "0.18.7 0.19.3", "0.18.6 0.19.2"),
        ("CHARGES_AT_LEAST_CONTAINERS", "0.18.10 0.19.6", "0.18.9 0.19.5"),
        ("TRANSFORMS_EXCLUDED_INPUTS", "0.18.10 0.19.6", "0.18.9 0.19.5"),
        ("PREEMPTS_FOR_PODS_QUOTA", "0.19.7", "0.18.11 0.19.6"),
        ("CHECKS_EACH_NODE", "0.20.0", "0.19.7"),
        ("NEEDS_TRAINER_2_3", "0.20.0", "0.19.7"),
        ("DROPS_V1BETA1", "0.20.0", "0.19.7"),
    ],
)
def test_the_release_that_first_behaves_so(trait, having, lacking):
    found = [text for text in f"{having} {lacking}".split() if KueueVersion.of(text).has(versions.Trait[trait])]
    assert found == having.split()
