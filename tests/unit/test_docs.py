"""The docs cannot rot: a test uses each example, each link leads somewhere, and their lists are the code's."""

import ast
import importlib
import re
import shlex
import subprocess
from collections import Counter

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.task import CONNECTION_OPTIONS
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.rollout.rules import (
    KNOWN_LIMITS,
    LIMITS_OF_SANDBOXES,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.controller.promises import PROMISES
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.queues import queue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.causes import Cause

from tests.support.docs import ROOT, blocks, code_spans, first_column, pages, prose
from tests.support.specs import DECLARED

NOT_RUN = {
    "demo-and-test": "`make test` is what runs these tests, and the demo would add a whole rollout to them",
    "eks-kubeconfig": "it needs an EKS cluster",
}
# The calls through which a test takes its text from the docs.
READERS = {"example", "commands", "inline", "follow", "save"}
# A tool and a verb alone, such as `helm rollback`, are a name and not a command.
INLINE_COMMAND = re.compile(r"(ansible|ansible-playbook|ansible-galaxy|aws|helm|kubectl|pip) \S+ .+|-e .+")
MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/*[a-z].py"))


def asked_for_by_tests():
    trees = [ast.parse(path.read_text()) for path in ROOT.glob("tests/**/*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    reads = [call for call in calls if ast.unparse(call.func).rpartition(".")[2] in READERS]
    return {node.value for call in reads for node in ast.walk(call) if isinstance(node, ast.Constant)}


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, origin):
    path, _, anchor = link.partition("#")
    target = origin.parent / path if path else origin
    return target.exists() and (not anchor or anchor in anchors(target))


def module(name):
    return importlib.import_module(f"ansible_collections.gatehouse.kueue.plugins.modules.{name}")


def test_every_fence_is_read_and_has_a_name_of_its_own_unless_it_is_plain_text():
    assert [page.name for page in pages() if re.search("```|~~~", prose(page))] == []
    assert [(block.page, block.text) for block in blocks() if not block.name and block.language != "text"] == []
    assert [name for name, count in Counter(block.name for block in blocks()).items() if name and count > 1] == []


def test_a_test_uses_every_example_and_every_inline_command():
    examples = {block.name for block in blocks() if block.name} | set(filter(INLINE_COMMAND.fullmatch, code_spans()))
    unused = examples - asked_for_by_tests()
    assert unused == set(NOT_RUN), f"no test uses {sorted(unused - set(NOT_RUN))}"


@pytest.mark.parametrize("command", sorted(span for span in code_spans() if span.startswith("ansible-doc ")))
def test_the_reference_opens(command):
    done = subprocess.run(shlex.split(command), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)
    assert command.split()[-1] in done.stdout


def test_the_make_targets_variables_and_files_that_are_named_exist():
    text = "\n".join([*code_spans(), *(block.text for block in blocks())])
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"^(?:\$ )?make ([a-z-]+)", text, re.MULTILINE)) <= set(targets)
    variables = set(re.findall(r"(?<![\w.])kueue_\w+(?![\w*])", text))
    filter_and_event = {"kueue_submission_guard_decisions", "kueue_project_queue"}
    assert variables - {name for name, _ in DECLARED} == filter_and_event
    files = [span for span in code_spans() if re.fullmatch(r"(docs|inventories|lab|plugins|roles|tests)/[\w./]*", span)]
    assert [file for file in files if not (ROOT / file).exists()] == []


@pytest.mark.parametrize("page", pages(), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https://)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_code_points_to_pages_and_headings_that_exist():
    folders = ("inventories", "lab", "playbooks", "plugins", "rbac", "roles")
    files = [path for folder in folders for kind in ("py", "y*ml") for path in (ROOT / folder).rglob(f"*.{kind}")]
    links = {link for path in files for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", path.read_text())}
    assert links
    assert [link for link in links if not leads_somewhere(link, ROOT / "README.md")] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.+?\]\((docs/.+?)\)", prose(ROOT / "README.md"), re.MULTILINE)
    assert sorted(listed) == sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))


def codes_of_findings(path):
    """The codes that a file gives a Finding in so many letters, or keeps in a table of texts."""
    source = path.read_text()
    return {
        *re.findall(r'\bFinding(?:\.warning)?\(\s*"(\w+)"', source),
        *re.findall(r'^    "(\w+)": \(\s*Severity\.', source, re.MULTILINE),
    }


def test_one_table_has_every_cause_and_finding():
    files, listed = [*ROOT.glob("plugins/module_utils/**/*.py")], first_column("findings.md")
    reported = {cause.published for cause in Cause}.union(*map(codes_of_findings, files))
    assert (reported - {*listed}, listed) == (set(), sorted({*listed}))
    source = "".join(path.read_text() for path in files)
    assert [name for name in listed if f'"{name}"' not in source] == []


def test_the_reference_names_every_key_of_a_queue():
    reference = " ".join(yaml.safe_load(module("queues").DOCUMENTATION)["options"]["queues"]["description"])
    assert [key for key in queue._SETTINGS if f"C({key})" not in reference] == []


def test_the_tables_of_promises_and_known_limits_are_whole():
    assert sorted(first_column("adopting.md", "Under someone else's Kueue")) == sorted(PROMISES)
    assert [limit.lower() for limit in first_column("limits.md", "Known limits")] == [
        *LIMITS_OF_SANDBOXES,
        *KNOWN_LIMITS,
    ]


@pytest.mark.parametrize("name", [name for name in MODULES if hasattr(module(name), "OPTIONS")])
def test_a_modules_examples_meet_its_argument_spec(name, monkeypatch):
    for variable in ("GATEHOUSE_JOB_ID", "GATEHOUSE_DEPLOYMENT"):  # As in a runner's Pod.
        monkeypatch.setenv(variable, "given")
    for task in yaml.safe_load(module(name).EXAMPLES):
        if role := task.get("ansible.builtin.import_role"):
            folder = ROOT / "roles" / role["name"].removeprefix("gatehouse.kueue.")
            assert (folder / "tasks" / f"{role.get('tasks_from', 'main')}.yml").exists()
            continue
        (action,) = (key for key in task if key.startswith("gatehouse.kueue."))
        called = module(action.removeprefix("gatehouse.kueue."))
        validator = ArgumentSpecValidator(CONNECTION_OPTIONS | called.OPTIONS, **getattr(called, "CONSTRAINTS", {}))
        assert validator.validate(task[action] or {}).error_messages == [], task["name"]
