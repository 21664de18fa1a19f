"""Hold the queues, wait until nothing runs, and open them again."""

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.incidents import finish, start_sandbox, submit, wait_for_counts, wait_until_running
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.roles import kubeconfig_for
from tests.support.runs import Run
from tests.support.switches import follow, is_queued, standing

INVENTORY = lab_inventory(staging={"kueue_namespaces": standing("team")})
HOLD = ("hold", "--limit", "staging")


@stage
def enrolled(installed):
    installed.ansible.playbook("enroll", inventory=INVENTORY).succeeded()
    eventually(lambda: is_queued(installed, "team"))
    return installed


def stop_policies(cluster):
    return [queue["spec"].get("stopPolicy") for queue in cluster.kubectl.items("clusterqueues")]


def drain_once(cluster, **options):
    result = cluster.ansible.module("drain", deployment="staging", timeout=0, **options)
    return result, {each["code"]: each for each in result["findings"]}


def test_a_wrong_name_holds_nothing(enrolled):
    with enrolled.nothing_written():
        enrolled.ansible.playbook(*HOLD, kueue_hold_queues="runners,runers").failed_with("'runers'", "hawk-runners")
        assert enrolled.ansible.playbook("hold", "--limit", "staging,dev", "--check").succeeded().changed == 2


def test_a_maintenance_window_keeps_the_backlog(enrolled):
    kubectl, ansible = enrolled.kubectl, enrolled.ansible
    kubectl.create(manifests.job("first", "team", "3"))
    wait_until_running(enrolled, "first", "team")
    kubectl.create(manifests.job("second", "team", "3"))
    wait_for_counts(enrolled, 1, 1)

    result, findings = drain_once(enrolled, until="idle")
    assert (result["drained"], result["remaining_count"], result["backlog_count"]) == (False, 2, 0)
    held = follow(enrolled, findings["queue_open"]["next"])
    assert "hawk-runners is HELD: 1 running, 1 waiting." in held.output
    narrow = lab_inventory(dev={"kueue_kubeconfig": kubeconfig_for(enrolled, "non-owner")})
    with enrolled.nothing_written():
        ansible.playbook("hold", "--limit", "dev", inventory=narrow).succeeded()

    waiting = ansible.start("drain", "--limit", "staging", kueue_drain_until="idle", kueue_drain_interval=1)
    while "1 left, 1 running" not in (line := waiting.stdout.readline()):
        assert line
    finish(enrolled, "first", "team")
    output, _ = waiting.communicate()
    assert Run(waiting.returncode, output).succeeded().stats["gatehouse_drain"]["staging"]["backlog_count"] == 1
    assert "IDLE" in output
    assert (kubectl.running_jobs("team"), drain_once(enrolled)[0]["drained"]) == (set(), False)

    opening = {"kueue_hold": False, "kueue_hold_queues": ["runners"]}
    ansible.playbook("hold", "--limit", "staging,dev", inventory=narrow, **opening).succeeded()
    assert stop_policies(enrolled) == ["None", "Hold"]
    finish(enrolled, "second", "team")
    ansible.playbook(*HOLD, kueue_hold="no").succeeded()
    assert stop_policies(enrolled) == ["None", "None"]


def test_the_sandbox_of_a_live_job_is_waited_for_and_that_of_an_ended_one_is_not(enrolled):
    ansible = enrolled.ansible
    submit(enrolled, "live", job_type="eval-set")
    wait_until_running(enrolled, "live")
    ansible.succeeds("queue_hold", names=["sandboxes"], state="held")
    start_sandbox(enrolled, "live")
    wait_for_counts(enrolled, 1, 0, "hawk-sandboxes")
    assert "kueue_hold_queues=hawk-sandboxes" in drain_once(enrolled, until="idle")[1]["sandboxes_held"]["next"]
    ansible.succeeds("queue_hold", names=["sandboxes"], state="open")
    wait_for_counts(enrolled, 0, 1, "hawk-sandboxes")

    result, findings = drain_once(enrolled)
    obstacles = ansible.fails("uninstall", deployment="staging", confirm="staging", backup_path=".")["obstacles"]
    assert findings["service"]["next"] == "wait for the runner, which removes them"
    assert findings["service"] in obstacles
    assert "delete_job" not in str(result["news"])
    assert "runner_release" not in [each["code"] for each in obstacles]

    finish(enrolled, "live")
    follow(enrolled, drain_once(enrolled)[1]["service"]["next"])
    assert drain_once(enrolled)[0]["drained"]
