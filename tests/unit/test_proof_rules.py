"""Which namespaces the proof probes."""

from ansible_collections.gatehouse.kueue.plugins.module_utils._live.proof.rules import MOST_PROBED, choose_namespaces

from tests.support import manifests

RULE = {"apiGroups": ["batch"], "resources": ["jobs"]}
WEBHOOKS = [{"webhooks": [{"rules": [RULE], "namespaceSelector": {"matchLabels": {"managed": "true"}}}]}]


def namespaces(count, labels_for=lambda _: {}):
    names = (f"team-{number:05}" for number in range(count))
    return {
        name: manifests.namespace(name, {"managed": "true", "kubernetes.io/metadata.name": name} | labels_for(name))
        for name in names
    }


def test_a_few_namespaces_are_all_probed_unless_they_are_being_deleted():
    few = namespaces(MOST_PROBED + 1)
    few["team-00003"]["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"

    assert choose_namespaces(few, WEBHOOKS) == sorted(few.keys() - {"team-00003"})


def test_among_thousands_the_first_the_last_and_each_odd_one_are_probed():
    odd = {
        "team-04000": {"managed": "false"},
        "team-05000": {"gatehouse.kueue/services": "exempt"},
        "team-06000": {"someone-elses-policy": "strict"},
    }

    chosen = choose_namespaces(namespaces(10_000, lambda name: odd.get(name, {})), WEBHOOKS)

    assert len(chosen) == MOST_PROBED
    assert {"team-00000", "team-09999", *odd} <= {*chosen}


def test_labels_that_differ_everywhere_do_not_crowd_out_what_the_webhooks_treat_differently():
    many = namespaces(10_000, lambda name: {"team": name, "managed": str(name != "team-07000").lower()})

    chosen = choose_namespaces(many, WEBHOOKS)

    assert (len(chosen), "team-07000" in chosen) == (MOST_PROBED, True)
