"""Inventories as people write them give the result of a clean one, or a message that names the cause."""

import json
import os
import subprocess

import pytest
import yaml

from tests.support.ansible import Ansible

BOM = "\N{BYTE ORDER MARK}"
BUDGET = {"cpu": 0.5, "memory": "8Gi"}
CLEAN = {
    "kueue_deployment": "staging",
    "kueue_cluster_owner": True,
    "kueue_enabled": True,
    "kueue_production": False,
    "kueue_controller_replicas": 2,
    "kueue_integrations": ["Job", "Pod"],
    "kueue_namespaces": [{"name": "team", "role": "runner"}],
    "kueue_queues": {"runners": BUDGET, "sandboxes": BUDGET},
}
QUOTED = """
all:
  hosts:
    quoted:
      kueue_deployment: "staging "
      kueue_cluster_owner: "yes"
      kueue_enabled: 'True'
      kueue_production: "false"
      kueue_controller_replicas: "2"
      kueue_integrations: Job, Pod
      kueue_namespaces: '[{"name": "team", "role": "runner"}]'
      kueue_queues:
        runners: {cpu: "0.5", memory: "8Gi"}
        sandboxes: {cpu: 500m, memory: 8192Mi}
"""
ANCHORS = """
all:
  hosts:
    anchors:
      <<: {kueue_deployment: staging, kueue_cluster_owner: &yes on, kueue_production: no}
      kueue_enabled: *yes
      kueue_controller_replicas: "{{ 1 + 1 }}"
      kueue_integrations: [Job, Pod]
      kueue_namespaces: [{name: team, role: runner}]
      kueue_queues:
        runners: &budget {cpu: .5, memory: 8Gi}
        sandboxes: {<<: *budget}
"""
INI = f"""
[inline]
ini-inline kueue_cluster_owner=yes kueue_enabled=True kueue_production='no' kueue_controller_replicas=2 # The owner.
[inline:vars]
kueue_deployment = staging
kueue_integrations = Job,Pod
kueue_namespaces = {CLEAN["kueue_namespaces"]}
kueue_queues = {json.dumps(CLEAN["kueue_queues"])}
"""
READ_BACK = """
- hosts: all
  gather_facts: false
  vars: {ansible_connection: local, ansible_python_interpreter: "{{ ansible_playbook_python }}"}
  tasks:
    - gatehouse.kueue._settings:
        entry_points: [variables/main, controller/main, queues/main, admission/main, variables/rollout]
      register: read
    - gatehouse.kueue.budget_info: {queues: "{{ read.settings.queues }}"}
      register: budgets
    # To a file, since from 2.22 Ansible masks whatever was vaulted in its output.
    - ansible.builtin.copy:
        dest: "{{ playbook_dir }}/{{ inventory_hostname }}.read"
        content: "{{ read.settings | combine({'queues': budgets.queues}) | to_json }}"
"""


@pytest.fixture
def ansible(tmp_path):
    (tmp_path / "password").write_text("a-vault-password")
    no_cluster = {"KUBECONFIG": os.devnull, "ANSIBLE_VAULT_PASSWORD_FILE": str(tmp_path / "password")}
    return Ansible(os.environ | no_cluster, tmp_path)


def inventory_of(host, variables=CLEAN):
    return {"all": {"hosts": {host: variables}}}


def vaulted(ansible, *arguments, text=""):
    command = ["ansible-vault", *arguments]
    return subprocess.run(command, input=text, env=ansible.env, capture_output=True, text=True, check=True).stdout


def test_every_spelling_of_an_inventory_reads_as_the_clean_one(ansible, tmp_path):
    secret = {name: CLEAN[name] for name in ("kueue_deployment", "kueue_enabled", "kueue_controller_replicas")}
    # As `echo` would pipe them, with a line break.
    encrypt = [part for name, value in secret.items() for part in (f"{value}\n", f"--name={name}")]
    encrypt.sort(key=lambda argument: argument.startswith("--"))
    files = {
        "clean.yml": yaml.safe_dump(inventory_of("clean")),
        "windows.yml": BOM + yaml.safe_dump(inventory_of("windows")).replace("\n", "\r\n"),
        "tabs.json": json.dumps(inventory_of("json"), indent="\t"),
        "windows.json": BOM + json.dumps(inventory_of("windows-json"), indent=2).replace("\n", "\r\n"),
        "quoted.yml": QUOTED,
        "anchors.yml": ANCHORS,
        "hosts": INI.replace("\n", "\r\n") + "[vaulted]\r\nvaulted-values\r\nvaulted-file\r\n",
        "host_vars/vaulted-values/plain.yml": yaml.safe_dump({name: CLEAN[name] for name in CLEAN.keys() - secret}),
        "host_vars/vaulted-values/vault.yml": vaulted(ansible, "encrypt_string", *encrypt),
        "host_vars/vaulted-file.yml": vaulted(ansible, "encrypt", "--output=-", text=yaml.safe_dump(CLEAN)),
    }
    for name, text in files.items():
        (tmp_path / "fleet" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "fleet" / name).write_text(text, newline="")

    ansible.playbook(yaml.safe_load(READ_BACK), inventory=tmp_path / "fleet").succeeded()

    read = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*.read")}
    clean = read.pop("clean")
    assert (clean["controller_replicas"], clean["queues"]["runners"]) == (2, {"cpu": "500m", "memory": "8Gi"})
    others = ["anchors", "ini-inline", "json", "quoted", "vaulted-file", "vaulted-values", "windows", "windows-json"]
    assert read == dict.fromkeys(others, clean)


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (f"{BOM}[all]\nstaging\n", ["--limit", "staging"], "without a byte-order mark"),
        (f"{BOM}staging\n", [], r"ufeffstaging'. Use up to 63"),
        ("staging\n", ["-e", "kueue_hosts=stagign"], "kueue_hosts is 'stagign', which matches no host"),
    ],
)
def test_a_rollback_that_reaches_no_deployment_fails(ansible, tmp_path, text, arguments, cause):
    (tmp_path / "hosts.ini").write_text(text)
    run = ansible.playbook("rollback", *arguments, inventory=tmp_path / "hosts.ini")
    assert run.code != 0
    assert cause in run.output
