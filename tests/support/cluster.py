"""One lab, with the tools that tests use on it."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

import yaml

from lab.cluster import Lab
from lab.setup import conda
from lab.setup.versions import NEWEST, OLDEST

from .ansible import Ansible
from .kubectl import Kubectl

_PEOPLE = ("lab-admin", "system:serviceaccount:default:")


def _is_bookkeeping(reference):
    """Whether the object is the log of changes, or the Lease with which a run takes its turn."""
    is_own = re.fullmatch(r"changes|queues|enrollment-.*", reference.get("name", ""))
    return bool(is_own) and reference.get("namespace") == "gatehouse-kueue"


class LabCluster:
    def __init__(self, lab, folder):
        self.lab = lab
        self.folder = folder
        self.env = os.environ | lab.env
        self.kubectl = Kubectl(self.env)
        self.ansible = Ansible(self.env, folder)

    @property
    def kueue_minor(self):
        """19 for a lab that runs Kueue 0.19."""
        return int(self.env["KUEUE_LAB_CHART_VERSION"].split(".")[1])

    def helm_binary(self, major):
        """Helm 3 or 4. As on a machine that has both, one is named helm3, and so its field manager is too."""
        link = self.folder / "helm3" if major == 3 else conda.helm(NEWEST.helm) / "helm"
        if not link.exists():
            link.symlink_to(conda.helm(OLDEST.helm) / "helm")
        return str(link)

    def audit_events(self, *, with_bookkeeping=False):
        """Every write that the admin or a test's service account attempted, except those that store nothing.

        The log of changes and the turns are left out too, unless `with_bookkeeping` is true.
        """
        lines = self.lab.audit_log.read_text().splitlines(keepends=True)
        events = (json.loads(line) for line in lines if line.endswith("\n") and any(who in line for who in _PEOPLE))
        return [
            event
            for event in events
            if event["user"]["username"].startswith(_PEOPLE)
            and "dryRun" not in event["requestURI"]
            and "selfsubject" not in event["requestURI"]
            and (with_bookkeeping or not _is_bookkeeping(event.get("objectRef", {})))
        ]

    @contextmanager
    def nothing_written(self):
        before = len(self.audit_events(with_bookkeeping=True))
        yield
        events = self.audit_events(with_bookkeeping=True)[before:]
        assert [f"{event['verb']} {event['requestURI']}" for event in events] == []

    def helm(self, *arguments):
        done = subprocess.run(["helm", *arguments], env=self.env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def kubeconfig_with(self, *, server=None, context="lab"):
        """The admin's kubeconfig, with another server or another name for the context."""
        config = yaml.safe_load(self.lab.kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        cluster["server"] = server or cluster["server"]
        config["contexts"][0]["name"] = config["current-context"] = context
        return config

    def kubeconfig_of(self, service_account):
        """A kubeconfig for a new service account in the namespace `default`. It has no permissions yet."""
        self.kubectl.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": service_account}})
        config = yaml.safe_load(self.lab.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": self.kubectl.token(service_account)}
        path = self.folder / f"{service_account}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return str(path)


@contextmanager
def lab_cluster(folder, **options):
    with Lab(folder / "lab", **options) as lab:
        cluster = LabCluster(lab, folder)
        try:
            yield cluster
        finally:
            cluster.ansible.kill_all()
