"""A full status under ten times the usual backlog, which is more than the lab's controller has memory for."""

import base64
import json
import re
import uuid
from contextlib import contextmanager

import urllib3
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import LOCAL_QUEUE, NAMESPACE, WORKLOAD
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import wait_until
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB, POD

from tests.support.runs import Run

from .backlog import DEPLOYMENT, PATIENCE, SITE, Backlog
from .reads import paged_read
from .table import under, within
from .track import Contender, Track, expect, say

# The API server caches every object.
LAB_MEMORY = {"KUEUE_LAB_MEMORY": "14GiB"}

_REAL, _USUAL, _LARGE = Backlog(2), Backlog(100), Backlog(1000)
_FOLDERS = {
    NAMESPACE: "namespaces",
    LOCAL_QUEUE: "kueue.x-k8s.io/localqueues",
    JOB: "jobs",
    POD: "pods",
    WORKLOAD: "kueue.x-k8s.io/workloads",
}
_UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PUTS_AT_ONCE = 128


def scale(track):
    """Kueue makes one job's Workloads. The other jobs are copies of that one, stored straight into etcd."""
    track.cluster.ansible.playbook("rollout").succeeded()
    _REAL.create(track.api)
    track.wait_until_idle()
    original = json.dumps(_stored(track.api, _REAL.job_ids[-1]))
    with _only_the_api_server(track.cluster.lab) as etcd:
        results = []
        for smaller, backlog in ((_REAL, _USUAL), (_USUAL, _LARGE)):
            say(f"storing {backlog.workloads:,} Workloads")
            for job_id in backlog.job_ids[smaller.jobs :]:
                _put(etcd, _copied(original, _REAL.job_ids[-1], job_id))
            results.append(_race(Track(track.cluster, backlog, track.runs)))
    (usual, _, _), (large, with_files, bare) = results
    work, peers = f"a full `status` of {_LARGE.workloads:,}", {"paged read": bare.mebibytes}
    yield within(work, large.seconds, f"of {_USUAL.workloads:,}", usual.seconds, 11)
    yield within(work, large.seconds, "paged read", bare.seconds, 1.25)
    yield under(f"{work}, peak memory", large.mebibytes, peers, 400)
    yield under("the same with its page and its JSON file", with_files.mebibytes, peers, 400)


def _race(track):
    def status(**variables):
        command = track.playbook("gatehouse.kueue.status", "--limit", DEPLOYMENT, "-e", json.dumps(variables))
        return Contender(lambda: ["env", "ANSIBLE_SHOW_CUSTOM_STATS=1", *command], check)

    def check(lap):
        queues = Run(0, lap.output).stats["gatehouse_status"][DEPLOYMENT]["queues"]
        waiting = {queue["name"]: queue["causes"].get("waiting_for_quota") for queue in queues}
        expect("the work that waits for quota", waiting, track.backlog.waiting)

    def is_behind():
        return "it has fewer" if track.api.count(WORKLOAD) < track.backlog.workloads else None

    wait_until("the API server to have every Workload", is_behind, PATIENCE)
    files = status(kueue_status_html="status.html", kueue_status_json="status.json")
    return track.race(status(), files, paged_read(track))


@contextmanager
def _only_the_api_server(lab):
    """Pauses the rest, and gives etcd's address. Kueue still seems ready, so each wait is explained in full."""
    [etcd], [server] = lab.processes("etcd"), lab.processes("kube-apiserver")
    others = {*lab.processes()} - {etcd, server}
    for process in others:
        process.suspend()
    try:
        yield dict(flag.split("=", 1) for flag in etcd.cmdline() if "=" in flag)["--listen-client-urls"]
    finally:
        for process in others:
            process.resume()


def _homes(job_id):
    return SITE.sandbox_namespace(job_id), SITE.runner_namespace(job_id)


def _stored(api, job_id):
    """A job's objects, by their keys in etcd."""
    stored = {}
    for resource, folder in _FOLDERS.items():
        for home in _homes(job_id):
            for obj in [api.get(NAMESPACE, home)] if resource is NAMESPACE else api.list(resource, home):
                place = [folder, obj["metadata"].get("namespace"), obj["metadata"]["name"]]
                del obj["metadata"]["resourceVersion"]
                kind = {"apiVersion": resource.api_version, "kind": resource.kind}
                stored["/".join(["/registry", *filter(None, place)])] = kind | obj
    return stored


def _copied(original, original_id, job_id):
    text = _UID.sub(lambda uid: str(uuid.uuid5(uuid.UUID(uid[0]), job_id)), original)
    for old, new in zip((*_homes(original_id), original_id), (*_homes(job_id), job_id), strict=True):
        text = text.replace(old, new)
    return json.loads(text)


def _put(etcd, objects):
    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    puts = [{"request_put": {"key": encoded(key), "value": encoded(json.dumps(obj))}} for key, obj in objects.items()]
    for start in range(0, len(puts), _PUTS_AT_ONCE):
        reply = urllib3.request("POST", f"{etcd}/v3/kv/txn", json={"success": puts[start:][:_PUTS_AT_ONCE]}, timeout=60)
        expect(f"etcd's answer, {reply.data[:200]}", reply.status, 200)
