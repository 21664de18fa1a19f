"""The rows that only read. Every contender's answer is held against the backlog that was made."""

import json
import sys
import time
from pathlib import Path
from statistics import median

from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import submitter_hash

from tests.support.api_proxy import ApiProxy

from .backlog import DEPLOYMENT, QUEUES, SITE, subject_of
from .table import Traffic, faster, no_growth, under, within
from .track import Contender, expect, say

EMPTY = "empty playbook"
PAGED = f"paged read + {EMPTY}"

_PAGED_READ = Path(__file__).with_name("paged_read.py")
_HOLDERS = len(QUEUES)


def paged_read(track, more=0):
    """`more` is how many Workloads there are beside the backlog's."""
    count = track.backlog.workloads + _HOLDERS + more
    return Contender(
        lambda: [sys.executable, "-P", _PAGED_READ],
        lambda lap: expect("the paged read's count", int(lap.output), count),
    )


def queue_info(track):
    total = track.backlog.workloads + _HOLDERS
    counted = "result.queues | map(attribute='pending') | sum + result.queues | map(attribute='admitted') | sum"
    ours, empty = track.race(track.module("gatehouse.kueue.queue_info", {}, counted, total), track.empty)
    yield within("`queue_info`", ours.seconds, EMPTY, empty.seconds, 1.5)


def detail(track):
    waiting = track.backlog.workloads
    counted = (
        "[result.queues | map(attribute='causes.waiting_for_quota') | sum,"
        " result.queues | map(attribute='holder_count') | sum]"
    )

    def check_kubectl(lap):
        admitted = ["admission" in each.get("status", {}) for each in json.loads(lap.output)["items"]]
        expect("kubectl's counts", [admitted.count(False), admitted.count(True)], [waiting, _HOLDERS])

    ours, kubectl, bare, empty = track.race(
        track.module("gatehouse.kueue.queue_info", {"detail": True}, counted, [waiting, _HOLDERS]),
        Contender(lambda: ["kubectl", "get", "workloads", "-A", "-o", "json"], check_kubectl),
        paged_read(track),
        track.empty,
    )
    work = "`queue_info` with `detail`"
    yield faster(work, ours.seconds, "`kubectl get`", kubectl.seconds)
    yield within(work, ours.seconds, PAGED, bare.seconds + empty.seconds, 1.25)
    peers = {"`kubectl get`": kubectl.mebibytes, "paged read": bare.mebibytes, EMPTY: empty.mebibytes}
    yield under(f"{work}, peak memory", ours.mebibytes, peers, 150)


def admission_info(track):
    ids = track.backlog.job_ids
    queued = "result.jobs | selectattr('admission.cause', 'eq', 'waiting_for_quota') | map(attribute='id') | list"
    arguments = {"deployment": DEPLOYMENT, "job_ids": ids}
    ours, empty = track.race(track.module("gatehouse.kueue.admission_info", arguments, queued, ids), track.empty)
    yield within(f"`admission_info` for {len(ids)} jobs", ours.seconds, EMPTY, empty.seconds, 1.5)


def guard(track):
    backlog = track.backlog
    subject = subject_of(backlog.job_ids[0])
    outstanding = sum(subject_of(job_id) == subject for job_id in backlog.job_ids)
    say(f"creating {backlog.workloads:,} Jobs of other subjects")
    backlog.create_others_jobs(track.api)

    def time_one_list(_lap):
        track.wait_until_idle()
        started = time.monotonic()
        jobs = [*track.api.list(JOB, labels={SITE.labels.submitter: submitter_hash(subject)})]
        lists.append(time.monotonic() - started)
        expect("the labelled list's count", len(jobs), outstanding)

    lists = []
    arguments = {"deployment": DEPLOYMENT, "subject": subject}
    ours, empty = track.race(
        track.module("gatehouse.kueue.submission_guard", arguments, "result.observed_count", outstanding),
        Contender(track.empty.command, time_one_list),
    )
    work = f"`submission_guard` among {backlog.workloads:,} Jobs"
    yield within(work, ours.seconds, f"2 {EMPTY}s + labelled list", 2 * empty.seconds + median(lists))


class DrainPolls:
    """Remembers the smallest backlog's poll, for the larger ones to be held against."""

    def __init__(self):
        self._smallest = None

    def __call__(self, track):
        def poll(**cursor):
            arguments = {"deployment": DEPLOYMENT, "interval": 1, "kubeconfig": proxy.kubeconfig}
            result = track.cluster.ansible.succeeds("drain", **arguments, **cursor)
            expect("whether the backlog has drained", result["drained"], False)
            return result["cursor"]

        with ApiProxy(track.cluster.lab.kubeconfig) as proxy:
            after_census = poll()
            proxy.sizes.clear()
            poll(cursor=after_census)
            traffic = Traffic(track.backlog.workloads, len(proxy.sizes), sum(proxy.sizes))
        yield no_growth("one `drain` poll after the first", traffic, self._smallest)
        self._smallest = self._smallest or traffic
