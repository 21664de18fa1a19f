"""Input over a limit is refused before any cluster is asked, by a process with little memory and little CPU time."""

import json
import os
import resource
import subprocess
import sys

import pytest

from tests.support.manifests import job, pod_spec
from tests.support.runs import Run
from tests.support.sockets import closed_port

MEMORY = 2**30
CPU_SECONDS = 20

IDS = [f"job-{number}" for number in range(10_001)]
NAMESPACES = [{"name": name, "role": "runner"} for name in IDS]
HUGE_POD = pod_spec() | {"hostname": "x" * 2**24}
JOB = {"deployment": "dev", "job_id": "a", "job_type": "scan", "job_subject": "alice"}
SANDBOX = {"deployment": "dev", "job_id": "a", "name": "box"}
GATED = {"namespace": "ml", "state": "gated"}


def bomb(repeat):
    """One line of YAML that is 9**12 values when written out."""
    levels = [f"l{n}: &l{n} " + repeat % ", ".join([f"*l{n - 1}"] * 9) for n in range(1, 13)]
    return "{" + ", ".join(["l0: &l0 {a: b}", *levels]) + "}"


ALIAS_BOMB = bomb("[%s]")
# Small once merged, but PyYAML's own loader copies every key of every mapping on the way.
MERGE_BOMB = bomb("{<<: [%s]}")


def capped(*command, stdin=None):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    nowhere = {"K8S_AUTH_HOST": f"127.0.0.1:{closed_port()}", "K8S_AUTH_API_KEY": "unused", "KUBECONFIG": os.devnull}
    # Each thread's arena takes 64 MiB of address space, used or not.
    env = os.environ | nowhere | {"MALLOC_ARENA_MAX": "1", "ANSIBLE_NOCOLOR": "1"}
    return subprocess.run(command, input=stdin or "", env=env, preexec_fn=cap, capture_output=True, text=True)


def refusal(module, arguments):
    name = f"ansible_collections.gatehouse.kueue.plugins.modules.{module}"
    done = capped(sys.executable, "-m", name, stdin=json.dumps({"ANSIBLE_MODULE_ARGS": arguments}))
    assert (done.returncode, done.stderr) == (1, "")
    message = json.loads(done.stdout)["msg"]
    assert len(message) < 500
    return message


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("enrollment", {"namespaces": NAMESPACES}),
        ("enrollment", {"namespaces": NAMESPACES, "state": "absent"}),
        ("deployment", {"namespaces": NAMESPACES, "state": "enabled"}),
        ("delete_job", {"job_ids": IDS}),
        ("admission_info", {"job_ids": IDS}),
        ("project_queues", {"projects": {"ml": IDS}}),
    ],
)
def test_more_than_10000_names(module, arguments):
    message = refusal(module, {"deployment": "dev"} | arguments)
    assert "10001" in message
    assert "10000" in message


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("runner", JOB | {"job_template": HUGE_POD}),
        ("sandbox", SANDBOX | {"values": {"additionalResources": [HUGE_POD]}}),
        ("gated_job", GATED | {"definition": job("a", "ml") | {"spec": {"template": {"spec": HUGE_POD}}}}),
        ("gated_job", GATED | {"definition": ALIAS_BOMB}),
        ("budget_info", {"check_cluster": True, "shapes": {"runners": [HUGE_POD]}}),
        ("canary", {"deployment": "dev", "pod": HUGE_POD}),
        ("canary", {"deployment": "dev", "sandbox_values": HUGE_POD}),
    ],
)
def test_more_than_16_mib_of_manifests(module, arguments):
    assert "over 16 MiB" in refusal(module, arguments)


@pytest.mark.parametrize(
    ("module", "arguments", "option"),
    [("runner", JOB, "job_file"), ("sandbox", SANDBOX, "values_file"), ("gated_job", GATED, "definition_file")],
)
def test_a_file_that_is_or_unfolds_to_more_than_16_mib(module, arguments, option, tmp_path):
    (tmp_path / "aliases").write_text(ALIAS_BOMB)
    with (tmp_path / "large").open("w") as file:
        file.truncate(2 * MEMORY)
    for name in ("aliases", "large"):
        assert "over 16 MiB" in refusal(module, arguments | {option: str(tmp_path / name)})


def test_variables_over_a_limit(tmp_path):
    """Strings, which the collection parses. Aliases in the inventory itself are for Ansible's loader."""
    (tmp_path / "hosts.yml").write_text(
        f"""
        all:
          hosts:
            dev:
              kueue_controller_values: "{ALIAS_BOMB}"
              kueue_shapes: "{ALIAS_BOMB}"
              kueue_canary_pod: "{MERGE_BOMB}"
        """
    )
    done = capped("ansible-playbook", "gatehouse.kueue.rollout", "--inventory", tmp_path / "hosts.yml")
    run = Run(done.returncode, done.stdout + done.stderr)
    run.failed_with("kueue_controller_values is over 16 MiB", "kueue_shapes is over 16 MiB")
