"""What the playbooks print through the callback brief, and how they end without it."""

from tests.support import manifests
from tests.support.ansible import Ansible, lab_inventory
from tests.support.isolation import stage

BRIEF = {"ANSIBLE_STDOUT_CALLBACK": "gatehouse.kueue.brief", "ANSIBLE_SHOW_CUSTOM_STATS": "0"}


def briefly(cluster, playbook, *arguments, **options):
    """Not forked, since Ansible chooses its callback when it is loaded."""
    return Ansible(cluster.env, cluster.folder, forked=False).playbook(playbook, *arguments, env=BRIEF, **options)


@stage
def first_rollout(bare):
    return briefly(bare, "rollout").succeeded().output.splitlines()


def test_a_first_rollout_is_short_and_shows_stages_changes_and_the_result(first_rollout):
    assert len(first_rollout) <= 35
    stages = [line for line in first_rollout if line.startswith("Stage ")]
    assert stages == ["Stage install", "Stage validate", "Stage canary", "Stage expand"]
    assert "staging: changed: Apply Kueue's chart" in first_rollout
    assert ["staging", *["passed"] * 4, "on"] in [line.split() for line in first_rollout]
    assert first_rollout[-1] == "Done: 2 of 2 hosts changed."


def test_a_healthy_host_takes_one_line(bare, first_rollout):
    idle = {f"idle-{n}": {"kueue_namespace_prefix": f"idle{n}", "kueue_admission_enabled": False} for n in range(2)}
    fleet = {"inventory": lab_inventory(**idle), "kueue_rollout_batch_size": 1}
    briefly(bare, "enroll", **fleet).succeeded()
    lines = briefly(bare, "rollout", **fleet).succeeded().output.splitlines()

    for host in ("staging", "dev", *idle):
        assert sum(host in line for line in lines) == 1, lines
    assert lines.count("Stage expand") == 1


def test_a_stage_that_fails_gives_its_message_once(bare, first_rollout):
    shapes = {"runners": [manifests.pod_spec() | {"nodeSelector": {"pool": "none"}}]}
    run = briefly(bare, "rollout", "--limit", "staging", kueue_shapes=shapes)

    assert run.output.count("can never run") == 1, run.output
    assert "Stage validate\nstaging: FAILED: kueue_shapes.runners[0] can never run" in run.output
    assert run.output.endswith("Stage validate failed.\n\nFailed on staging.\n")
    assert "No NodePool was checked" in run.output  # From the details of the failure.

    plain = bare.ansible.playbook("budgets", "--limit", "staging", kueue_shapes=shapes)
    assert len(plain.failed_with("can never run").failures) == 1


def test_work_that_does_not_end_is_named_once_and_never_as_json(bare, first_rollout):
    job = {"job_id": "long", "job_type": "scan", "job_subject": "ada", "job_template": manifests.pod_spec()}
    bare.ansible.succeeds("runner", deployment="staging", **job)

    drain = briefly(bare, "drain", "--limit", "staging", kueue_drain_timeout=1)
    assert drain.code != 0
    assert drain.output.count("kueue_job_ids=long") == 1, drain.output
    assert "1 left, " in drain.output

    wait = {"name": "Wait", "gatehouse.kueue.drain": {"deployment": "staging", "timeout": 1}, "no_log": True}
    hidden = briefly(bare, [{"hosts": "staging", "gather_facts": False, "tasks": [wait]}])
    assert hidden.output == "staging: FAILED: Wait: no_log hides the reason.\n\nFailed on staging.\n"

    removal = briefly(bare, "delete_job", "--limit", "staging", kueue_job_ids=["a b", "c d"])
    assert [removal.output.count(f"'{job_id}'") for job_id in ("a b", "c d")] == [1, 1], removal.output

    watch = {"kueue_status_until": "finished", "kueue_status_timeout": 1, "kueue_job_ids": ["long"]}
    bare.ansible.playbook("status", "--limit", "staging", **watch).failed_with("long is not finished")
