"""What ansible-builder and bindep make of the collection's metadata. No image is built."""

import os

import pytest

from lab.setup import python
from lab.setup.versions import NEWEST, OLDEST
from tests.support.docs import example
from tests.support.installations import shell, tarball


@pytest.fixture(scope="module")
def gathered(tmp_path_factory):
    """A folder with the requirements that the Containerfile's own steps gather, for the manual's definition."""
    folder, tools = tmp_path_factory.mktemp("image"), python.awx_tools()
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
    tarball(env, folder).rename(folder / "gatehouse-kueue.tar.gz")
    (folder / "execution-environment.yml").write_text(example("execution-environment"))
    shell([tools / "ansible-builder", "create"], env, folder)
    build = folder / "context" / "_build"
    install = [
        "ansible-galaxy",
        "collection",
        "install",
        "--no-deps",
        "-r",
        "requirements.yml",
        "-p",
        folder / "installed",
    ]
    shell(install, env, build)
    outputs = ["--write-bindep", folder / "bindep.txt", "--write-pip", folder / "requirements.txt"]
    shell([tools / "python", "scripts/introspect.py", "introspect", *outputs, folder / "installed"], env, build)
    return folder


def packages(folder, system, version, *profile):
    """What bindep lists on a system with that os-release."""
    (folder / "os-release").write_text(f'ID={system}\nVERSION_ID="{version}"\n')
    env = {"UNIXCONFDIR": str(folder)}
    return shell([python.awx_tools() / "bindep", "--list_all", "newline", *profile], env, folder).split()


def test_helm_is_asked_for_wherever_it_is_packaged_and_nowhere_else(gathered):
    assert packages(gathered, "fedora", 44) == ["helm"]
    assert packages(gathered, "centos", 9) == ["epel-release"]
    assert "helm" in packages(gathered, "centos", 9, "epel")
    assert packages(gathered, "rhel", 9.6) == []


@pytest.mark.parametrize("stack", [OLDEST, NEWEST], ids=lambda stack: stack.name)
def test_the_python_packages_are_those_that_the_tests_run_on(gathered, stack):
    pip = [python.user_environment(stack) / "pip", "install", "--no-index", "--dry-run", "-r", "requirements.txt"]
    output = shell(pip, {}, gathered)
    assert [name for name in ("kubernetes", "urllib3", "PySocks") if f"satisfied: {name}" not in output] == []
