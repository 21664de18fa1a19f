"""How rollbacks and resumes follow one another in a deployment's record."""

import random
from contextlib import suppress

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._records import toggle
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.records import DeploymentRecord

AT = "2027-01-01T00:00:00Z"


def after_rollback(record, proposed_id=None, confirmed=False):
    return toggle.after_rollback(record, "why", proposed_id, AT, external_submitter_off=confirmed)


FIRST = after_rollback(DeploymentRecord("dev"), "rb-1", confirmed=True)


def test_a_repeated_rollback_changes_nothing():
    assert after_rollback(FIRST, "rb-2") == FIRST


def test_a_rollback_after_an_announced_resume_is_a_new_one():
    second = after_rollback(toggle.resuming(FIRST, ["rb-1"]), "rb-2")
    assert (second.rollback.id, second.rollback.external_submitter_off) == ("rb-2", False)
    assert after_rollback(second, "rb-3") == second


def test_only_the_id_announces_a_resume():
    with pytest.raises(Refused, match="kueue_resume_after_rollback=rb-1"):
        toggle.resuming(FIRST, ["rb-0"])
    assert toggle.resuming(DeploymentRecord("dev"), ["rb-0"]) == DeploymentRecord("dev")


@pytest.mark.parametrize("seed", range(20))
def test_no_run_switches_on_after_a_rollback_that_followed_its_announcement(seed):
    dice, record = random.Random(seed), FIRST
    for _ in range(30):
        held = [record.rollback.id]
        record = toggle.resuming(record, held)
        if dice.random() < 0.5:
            record = toggle.switched_on(record, "why", held, AT)
        if dice.random() < 0.5:
            record = toggle.switched_off(record, "why", AT)
        for _ in range(dice.randint(1, 3)):
            record = after_rollback(record, dice.choice([None, *held]))
        with suppress(Refused):
            record = toggle.switched_on(record, "why", held, AT)
        assert not record.admission_enabled
