"""The file that uninstall saves."""

from datetime import UTC, datetime

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import Refused
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import Writer
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.backup import Backup, Origin

ORIGIN = Origin("cluster-1", "2026-03-02T09:14:07Z")


def queue(name):
    metadata = {"name": name, "uid": "1", "resourceVersion": "2", "finalizers": ["kueue.x-k8s.io/resource-in-use"]}
    return {
        "kind": "ClusterQueue",
        "metadata": metadata,
        "spec": {"cohortName": "on"},
        "status": {"pendingWorkloads": 0},
    }


def save(path, *names, origin=ORIGIN):
    backup = Backup(str(path), origin, "staging")
    backup.save(Writer(None, check_mode=False), [*map(queue, names)])
    return backup.path


def test_a_folder_gets_a_private_file_without_the_old_clusters_state(tmp_path):
    path = save(tmp_path, "a")

    assert [*tmp_path.iterdir()] == [path]
    assert path.stat().st_mode & 0o777 == 0o600
    assert yaml.safe_load(path.read_text()) == {
        "kind": "ClusterQueue",
        "metadata": {"name": "a"},
        "spec": {"cohortName": "on"},
    }


def test_l9_the_file_is_named_for_when_it_was_saved(tmp_path):
    older = save(tmp_path / "kueue-backup-staging-1.yaml", "a", origin=Origin("cluster-1", "2020-01-01T00:00:00Z"))
    began = datetime.now(UTC).replace(microsecond=0)
    path = save(tmp_path, "b")
    assert path != older
    assert began <= datetime.fromisoformat(path.stem.removeprefix("kueue-backup-staging-")) <= datetime.now(UTC)


def test_a_repeated_uninstall_keeps_what_the_first_deleted(tmp_path):
    first = save(tmp_path, "a", "b").rename(tmp_path / "kueue-backup-staging-20260302T091407Z.yaml")
    path = save(tmp_path, "b", "c")
    assert path == first
    assert [obj["metadata"]["name"] for obj in yaml.safe_load_all(path.read_text())] == ["a", "b", "c"]


def test_another_installations_file_is_not_overwritten(tmp_path):
    path = save(tmp_path, "a")
    with pytest.raises(Refused, match="never overwritten"):
        save(path, "b", origin=Origin("cluster-1", "2027-01-01T00:00:00Z"))


def test_a_newer_format_is_refused(tmp_path):
    path = save(tmp_path, "a")
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(Refused, match="format version 2"):
        save(path, "b")
