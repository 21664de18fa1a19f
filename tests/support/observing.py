"""Ask a lab why its work waits, and follow the advice."""

import json
import subprocess

import yaml

from .ansible import CHECKOUT, LAB_INVENTORY
from .kubectl import eventually
from .manifests import namespace
from .specs import owner_settings

_AUDITED = "audited"


def read_until(process, words):
    """What a started playbook prints, up to the next line that has the words."""
    lines = []
    while not lines or words not in lines[-1]:
        lines.append(process.stdout.readline())
        assert lines[-1], "".join(lines)
    return "".join(lines)


def with_pod(work, **spec):
    """The Job or service with more in its pod spec."""
    work["spec"]["template"]["spec"] |= spec
    return work


def asking(**requests):
    return {"containers": [{"name": "main", "image": "idle", "resources": {"limits": requests}}]}


class Observer:
    def __init__(self, cluster, **inventory):
        self._cluster = cluster
        self._inventory = inventory

    def jobs(self, *job_ids, **options):
        narrowed = {"job_ids": job_ids} if job_ids else {}
        return self._cluster.ansible.succeeds("admission_info", **{"deployment": "staging"} | narrowed | options)[
            "jobs"
        ]

    def pending_reason(self, detailed="WaitingForQuota"):
        """The reason with which Kueue turns a Workload down. It goes into detail from 0.20 on."""
        return detailed if self._cluster.kueue_minor >= 20 else "Pending"

    def once(self, job_id, **wanted):
        """The job's admission, as soon as it has these values."""
        seen = []

        def probe():
            seen[:] = [self.jobs(job_id)[0]["admission"] or {}]
            return wanted.items() <= seen[0].items()

        try:
            eventually(probe, 30)
        except AssertionError:
            raise AssertionError(f"{job_id} is {seen[0]}, not {wanted}") from None
        return seen[0]

    def follow(self, command):
        """Run a next step as it is printed."""
        env = self._cluster.env | {"ANSIBLE_INVENTORY": str(LAB_INVENTORY)}
        done = subprocess.run(
            command, shell=True, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def doctor(self, options=None, **overrides):
        """The faults and warnings, by code."""
        env = self._cluster.env
        chart = {"chart_ref": env["KUEUE_LAB_CHART_REF"], "chart_version": env["KUEUE_LAB_CHART_VERSION"]}
        settings = owner_settings(**chart | {"admission_enabled": True} | self._inventory | overrides)
        report = self._cluster.ansible.succeeds("doctor_report", settings=settings, **options or {})["report"]
        assert report["healthy"] == (not report["faults"])
        by_code = {}
        for key in ("faults", "warnings"):
            for each in report[key]:
                earlier = by_code.get(each["code"], {}).get("what", "")
                by_code[each["code"]] = each | {"fault": key == "faults", "what": earlier + each["what"]}
        return by_code


class Reader:
    """A service account with the shipped read-only role. The audit log shows its reads."""

    def __init__(self, cluster):
        self._cluster = cluster
        self.role, records = yaml.safe_load_all((CHECKOUT / "rbac" / "read-only.yaml").read_text())
        cluster.kubectl.create(namespace(_AUDITED), self.role, records)
        cluster.kubectl("create", "serviceaccount", "reader", "--namespace", _AUDITED)
        for role, kind in ((self.role, "clusterrolebinding"), (records, "rolebinding")):
            binding = (f"--clusterrole={role['metadata']['name']}", f"--serviceaccount={_AUDITED}:reader")
            cluster.kubectl("create", kind, "reader", "--namespace=gatehouse-kueue", *binding)
        self.kubeconfig = yaml.safe_load(cluster.lab.kubeconfig.read_text())
        token = cluster.kubectl.token("reader", _AUDITED)
        self.kubeconfig["users"][0]["user"] = {"token": token}

    def ask(self, module, **arguments):
        """The module's result, and the paths that it read."""
        before = len(self._reads())
        result = self._cluster.ansible.succeeds(module, kubeconfig=self.kubeconfig, **arguments)
        return result, self._reads()[before:]

    def _reads(self):
        lines = self._cluster.lab.audit_log.read_text().splitlines(keepends=True)
        return [
            json.loads(line)["requestURI"] for line in lines if f"{_AUDITED}:reader" in line and line.endswith("\n")
        ]
