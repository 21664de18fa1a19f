"""Running through a bastion host. Only the bastion has credentials, and every path is one of its own."""

import json
import platform
import shutil

import pytest

from tests.support.ansible import lab_inventory
from tests.support.bastion import bastion
from tests.support.credentials import Credentials
from tests.support.isolation import stage
from tests.support.manifests import pod_spec

JOB = json.dumps({"id": "first", "type": "scan", "subject": "a-user", "template": {"spec": pod_spec()}})


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("bastion home")


@pytest.fixture(scope="module")
def play(bare, home, tmp_path_factory):
    credentials = Credentials(bare, home)
    credentials.split(credentials.with_plugin())
    shutil.copytree(bare.env["KUEUE_LAB_CHART_REF"], home / "charts" / "kueue")
    files = {"kueue_kubeconfig": ["~/clusters", "users"], "kueue_context": "", "kueue_chart_ref": "~/charts/kueue"}

    with bastion(tmp_path_factory.mktemp("sshd"), home) as address:

        def run(playbook, **variables):
            inventory = lab_inventory(address | files, dev=None)
            done = bare.ansible.playbook(
                playbook, "-vvvv", inventory=inventory, env={"KUBECONFIG": "none"}, **variables
            )
            assert credentials.leaked_in(done.output) == []
            return done

        yield run


@stage
def running(play):
    play("rollout", kueue_rollout_stage="install").succeeded()


@stage
def submitted(home, play, running):
    (home / "job.json").write_text(JOB)
    play("submit", kueue_job_file="job.json").succeeded()


@pytest.mark.usefixtures("running")
def test_install_with_a_plugin_and_a_list_of_kubeconfigs(bare):
    assert bare.kubectl.names("clusterqueues") == ["hawk-runners", "hawk-sandboxes"]


@pytest.mark.usefixtures("running")
def test_a_job_file_is_read_on_the_bastion(bare, home, play, reach):
    (bare.folder / "job.json").write_text(JOB)
    refusal = f"{home / 'job.json'} cannot be read: No such file or directory. Name a file on {platform.node()}"
    assert refusal in play("submit", kueue_job_file="job.json").output

    (bare.folder / "job.json").unlink()
    reach("submitted")
    assert bare.kubectl.names("jobs", "inspect-first") == ["first"]


@pytest.mark.usefixtures("submitted")
def test_the_status_files_are_written_on_the_bastion(home, play):
    run = play("status", kueue_status_html="~/status.html", kueue_status_json="status.json").succeeded()
    files = [home / "status.json", home / "status.html"]
    assert run.stats["gatehouse_status"]["staging"]["files"] == [*map(str, files)]
    assert all("hawk-runners" in file.read_text() for file in files)


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("submitted")
def test_the_backup_is_written_on_the_bastion(bare, home, play):
    bare.helm("uninstall", "first", "--namespace", "staging")
    run = play("uninstall", kueue_uninstall_confirm="staging").succeeded()
    (backup,) = home.glob("kueue-backup-staging-*.yaml")
    assert run.stats["gatehouse_uninstall"]["staging"]["backup_path"] == str(backup)
    assert "kueue" not in bare.kubectl("get", "crds")
