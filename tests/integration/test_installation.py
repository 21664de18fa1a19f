"""A stranger installs the collection and uses it, at both ends of the supported versions, and no secret is shown."""

import base64
import json
import re

import pytest
import yaml

from lab.setup.versions import NEWEST, OLDEST
from tests.support.ansible import Ansible, lab_inventory
from tests.support.cluster import lab_cluster
from tests.support.credentials import Credentials
from tests.support.installations import git_url, shell, stranger, tarball
from tests.support.isolation import stage
from tests.support.kubectl import eventually
from tests.support.manifests import pod_spec
from tests.support.sockets import closed_port

LOUDEST = {
    "ANSIBLE_VERBOSITY": "6",
    "ANSIBLE_DIFF_ALWAYS": "1",
    "ANSIBLE_DISPLAY_TRACEBACK": "always",
    "ANSIBLE_INJECT_INVOCATION": "1",  # From 2.21, a result holds the task's options only on request.
}


class User:
    def __init__(self, cluster, stack, source):
        self.cluster, self.home = cluster, cluster.folder / "home"
        self.env = stranger(stack, self.home)
        self.credentials = Credentials(cluster, self.home)
        shell(["ansible-galaxy", "collection", "install", source(self.env, cluster.folder)], self.env, self.home)

        (self.home / "password").write_text("a-vault-password")
        self.env |= {"ANSIBLE_VAULT_PASSWORD_FILE": str(self.home / "password")}
        content = yaml.safe_dump(self.credentials.with_plugin())
        encrypt = ["ansible-vault", "encrypt_string", "--stdin-name", "vaulted", "--output", "vault.yml"]
        shell(encrypt, self.env, self.home, content)
        shell(["ansible-vault", "encrypt", "--output", "encrypted"], self.env, self.home, content)

    def play(self, playbook, *arguments, hosts=None, env=None, **variables):
        """The variables go into the inventory, since Ansible prints its own command line."""
        inventory = lab_inventory({"kueue_context": ""} | variables, dev=None, **hosts or {})
        chart = {name: self.cluster.env[name] for name in ("KUEUE_LAB_CHART_REF", "KUEUE_LAB_CHART_VERSION")}
        ansible = Ansible(self.env | chart | LOUDEST, self.home, forked=False)
        run = ansible.playbook(playbook, "-e", "@vault.yml", *arguments, inventory=inventory, env=env)
        (self.home / "last-run.log").write_text(run.output)
        assert self.credentials.leaked_in(run.output) == []
        # kubernetes.core.helm warns of a return value of its own, whether or not anything reads that.
        assert [
            line for line in re.findall(r".*DEPRECATION WARNING.*", run.output) if "status.values" not in line
        ] == []
        return run

    def api_key_options(self, token):
        authority = self.home / "ca.crt"
        authority.write_bytes(base64.b64decode(self.credentials.cluster["certificate-authority-data"]))
        return {"host": self.credentials.cluster["server"], "ca_cert": str(authority), "api_key": token}


@pytest.fixture(scope="module", params=[(OLDEST, tarball), (NEWEST, git_url)], ids=["oldest-tarball", "newest-git"])
def user(request, tmp_path_factory):
    with lab_cluster(tmp_path_factory.mktemp("stranger")) as cluster:
        yield User(cluster, *request.param)


@stage
def rolled_out(user):
    return user.play("rollout", kueue_kubeconfig="{{ vaulted }}").succeeded()


@stage
def submitted(user, rolled_out):
    job = {"id": "first", "type": "scan", "subject": "a-user", "template": {"spec": pod_spec("100m")}}
    (user.home / "job.json").write_text(json.dumps(job))
    run = user.play("submit", kueue_kubeconfig=user.credentials.with_plugin(), kueue_job_file="job.json").succeeded()
    eventually(lambda: user.cluster.kubectl.running_jobs("inspect-first"))
    return run


@stage
def rolled_back(user, submitted):
    options = user.api_key_options(user.credentials.token)
    return user.play("rollback", env={f"K8S_AUTH_{name.upper()}": value for name, value in options.items()})


def test_failures_name_their_cause_and_no_secret(user):
    given, expired = user.credentials, user.credentials.expired_token
    elsewhere = given.with_token() | {
        "clusters": [{"name": "lab", "cluster": {"server": f"https://127.0.0.1:{closed_port()}"}}]
    }
    cases = {
        "path": (given.written("expired", given.with_token(expired)), "does not accept the credentials"),
        "mapping": (given.with_plugin(expired), "does not accept the credentials"),
        "unreachable": (elsewhere, "connection refused"),
        "encrypted": ("encrypted", "ansible.builtin.unvault"),
        "cut-short": (json.dumps(given.with_token())[:-9], "not valid YAML"),
        "base64": (base64.b64encode(json.dumps(given.with_token()).encode()).decode(), "decode it"),
        "vaulted": ("{{ lookup('ansible.builtin.unvault', inventory_dir ~ '/encrypted') }}", "'typo' is not in"),
    }
    hosts = {name: {"kueue_kubeconfig": kubeconfig} for name, (kubeconfig, _) in cases.items()}
    hosts["vaulted"]["kueue_context"] = "typo"
    run = user.play("status", hosts=hosts | {"staging": None})
    messages = dict(re.findall(r'^fatal: \[(\S+)\]: FAILED! => \{$.*?^    "msg": (.*?)$', run.output, re.M | re.S))
    assert [name for name, (_, words) in cases.items() if words not in messages[name]] == [], messages
    assert cases["base64"][0][-40:] not in run.output


def test_rollout_with_a_vaulted_kubeconfig(user, rolled_out):
    assert rolled_out.stats["gatehouse_rollout"]["deployments"]["staging"]["admission_enabled"]
    assert user.cluster.kubectl.names("clusterqueues") == ["hawk-runners", "hawk-sandboxes"]


@pytest.mark.usefixtures("rolled_out")
def test_modules_show_no_secret_in_the_worker_or_in_a_process_of_their_own(user):
    given, unknown = user.credentials, {"no_such_option": 1}
    cases = [
        (user.api_key_options(given.token), "result.owner == 'staging'"),
        (user.api_key_options(given.expired_token), "'does not accept' in result.msg"),
        (user.api_key_options(given.token) | unknown, "'no_such_option' in result.msg"),
        ({"kubeconfig": given.with_plugin()}, "result.owner == 'staging'"),
        ({"kubeconfig": given.with_plugin()} | unknown, "'no_such_option' in result.msg"),
    ]
    tasks = [
        {
            "gatehouse.kueue.deployment_info": {"deployment": "staging"},
            "module_defaults": {"gatehouse.kueue.deployment_info": f"{{{{ options[{index}] }}}}"},
            "environment": environment,
            "register": "result",
            "failed_when": f"not ({expected})",
        }
        for environment in ({}, {"A_PROCESS": "of its own"})
        for index, (_, expected) in enumerate(cases)
    ]
    play = {"hosts": "staging", "gather_facts": False, "tasks": tasks}
    run = user.play([play], options=[options for options, _ in cases]).succeeded()
    assert run.output.count('"owner": "staging"') >= 4


def test_submit_with_a_mapping(submitted):
    assert submitted.stats["gatehouse_submit"]["staging"]["queue"]


@pytest.mark.usefixtures("submitted")
def test_status_with_a_path(user):
    path = user.credentials.written("kubeconfig", user.credentials.with_token())
    run = user.play("status", kueue_kubeconfig=path, kueue_job_ids=["first"]).succeeded()
    (job,) = run.stats["gatehouse_status"]["staging"]["jobs"]
    assert (job["id"], job["admission"]["state"]) == ("first", "admitted")


def test_rollback_with_an_api_key(rolled_back):
    assert rolled_back.succeeded().stats["gatehouse_rollback"]["staging"]["succeeded"]


@pytest.mark.spoils_cluster
@pytest.mark.usefixtures("rolled_back")
def test_uninstall_with_a_list_of_paths(user):
    paths = user.credentials.split(user.credentials.with_plugin())
    user.play("delete_job", kueue_kubeconfig=paths, kueue_job_ids=["first"]).succeeded()
    user.play("uninstall", "-e", "kueue_uninstall_confirm=staging", kueue_kubeconfig=paths).succeeded()
    assert "kueue" not in user.cluster.kubectl("get", "crds")
    assert len([*user.home.glob("kueue-backup-staging-*.yaml")]) == 1
