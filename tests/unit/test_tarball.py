"""What `ansible-galaxy collection build` makes of this checkout."""

import json
import os
import tarfile

import pytest

from lab.setup import python
from lab.setup.versions import NEWEST
from tests.support.ansible import CHECKOUT
from tests.support.docs import commands
from tests.support.installations import shell, stranger, tarball

FOR_USERS = ["CHANGELOG.md", "LICENSE", "README.md", "docs", "inventories/example", "inventories/teams"]
FOR_ANSIBLE = ["meta", "playbooks", "plugins", "rbac", "roles"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return tarball(os.environ, tmp_path_factory.mktemp("build"))


def test_it_holds_what_users_need_and_nothing_else(built):
    roots = [CHECKOUT / name for name in FOR_USERS + FOR_ANSIBLE]
    files = [path for root in roots for path in [root, *root.rglob("*")] if path.is_file() and path.suffix != ".pyc"]
    with tarfile.open(built) as archive:
        packed = {member.name for member in archive if not member.isdir()}
    assert packed == {"FILES.json", "MANIFEST.json", *(str(path.relative_to(CHECKOUT)) for path in files)}


def test_galaxy_would_import_it_without_a_warning(built, tmp_path):
    # `make lint` runs ansible-lint, at a stricter profile than the importer's.
    settings = {"GALAXY_IMPORTER_RUN_ANSIBLE_LINT": "false", "GALAXY_IMPORTER_ANSIBLE_LOCAL_TMP": str(tmp_path)}
    # Without the lab's paths, so that what is read is the tarball and not the checkout.
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"} | settings
    log = shell([python.publishing_tools() / "python", "-m", "galaxy_importer.main", built], env, tmp_path)
    assert [line for line in log.splitlines() if line.startswith(("WARNING", "ERROR"))] == []
    contents = json.loads((tmp_path / "importer_result.json").read_text())["docs_blob"]["contents"]
    documented = {item["content_name"] for item in contents if item["content_type"] == "module" and item["doc_strings"]}
    assert documented == {path.stem for path in CHECKOUT.glob("plugins/modules/*[a-z].py")}


def test_the_documented_install(tmp_path):
    """No index is within reach, so pip passes only if what the commands ask for is what the tests run on."""
    env = stranger(NEWEST, tmp_path)
    for command in commands("install-from-checkout"):
        shell(command, env)
    assert "gatehouse.kueue.queues" in shell("ansible-doc --list gatehouse.kueue", env, tmp_path)
    assert "already satisfied" in shell(*commands("install-sandbox-chart"), os.environ | {"PIP_NO_INDEX": "1"})
