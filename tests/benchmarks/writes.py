"""The rows that change the cluster. What each contender left there is read back."""

import itertools
import json
from datetime import datetime
from statistics import median

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import labels_of, name_of, namespace_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import (
    CLUSTER_ROLE,
    CONFIG_MAP,
    LOCAL_QUEUE,
    NAMESPACE,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.enrollment import rules as enrolled
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.namespaces import Standing
from ansible_collections.gatehouse.kueue.plugins.module_utils._records import store as records
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import RECORD_NAMESPACE
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.switch.rules import SWITCH_LABELS, role_name

from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.teams import GPU, team

from .backlog import DEPLOYMENT, QUEUES, SCRATCH
from .reads import EMPTY
from .table import faster, within
from .track import Contender, expect, expect_no_change


def rollback(track):
    def command():
        switch_on(track)
        audit.seek(0, 2)
        return track.playbook("gatehouse.kueue.rollback", "--limit", DEPLOYMENT)

    def check(lap):
        expect("admission", records.read_deployment_record(track.api, DEPLOYMENT).admission_enabled, False)
        events = (json.loads(line) for line in audit if f"configmaps/deployment-{DEPLOYMENT}?" in line)
        until_off.append(datetime.fromisoformat(next(events)["stageTimestamp"]).timestamp() - lap.started_at)

    until_off = []
    with track.cluster.lab.audit_log.open() as audit:
        ours, empty = track.race(Contender(command, check), track.empty)
    switch_on(track)
    yield within("`rollback`, until admission is off", median(until_off), EMPTY, empty.seconds, 3)
    yield within("`rollback`, finished", ours.seconds, EMPTY, empty.seconds, 6)


def switch_on(track):
    record = records.read_deployment_record(track.api, DEPLOYMENT)
    if held := record and record.rollback:
        track.cluster.ansible.succeeds(
            "deployment", deployment=DEPLOYMENT, state="enabled", resume_after_rollback=[held.id]
        )


def rollout(track):
    command = track.playbook("gatehouse.kueue.rollout")
    ours, empty = track.race(Contender(lambda: command, expect_no_change), track.empty)
    yield within("unchanged `rollout`", ours.seconds, EMPTY, empty.seconds, 5)


def teams(track):
    """Each size needs the cluster to itself, so the small one is timed before the large one and again after it."""

    def unchanged(count):
        names = [f"team-{number}" for number in range(count)]
        settings = {"borrowing_limit": {GPU: 4}, "preemption": {"reclaimWithinCohort": "Any"}}
        owner = {
            "kueue_queues": {name: team(2, **settings) for name in names},
            "kueue_namespaces": [{"name": name, "queue": name} for name in names],
            "kueue_shapes": {},
        }
        inventory = track.cluster.folder / "teams.yml"
        inventory.write_text(json.dumps(lab_inventory(staging=owner, dev=None)))
        track.cluster.ansible.playbook("rollout", inventory=inventory).succeeded()
        command = track.playbook("gatehouse.kueue.rollout", inventory=inventory)
        return track.race(Contender(lambda: command, expect_no_change))[0].seconds

    before, many, after = map(unchanged, (2, 200, 2))
    yield within("unchanged `rollout` of 200 teams", many, "of 2", (before + after) / 2, 2)


def fleet(track):
    """A rollout that switches on every deployment but the owner, which is on already."""

    def contender(size):
        hosts = {f"{SCRATCH}{number}": {"kueue_namespace_prefix": f"{SCRATCH}{number}"} for number in range(1, size)}

        def command():
            forget_fleet()
            inventory = track.written("fleet", lab_inventory(dev=None, **hosts))
            return track.playbook("gatehouse.kueue.rollout", inventory=inventory)

        def check(_lap):
            on = {each.deployment for each in records.read_deployment_records(track.api) if each.admission_enabled}
            expect("the deployments that are still off", hosts.keys() - on, set())

        return Contender(command, check)

    def forget_fleet():
        for record in [*track.api.list(CONFIG_MAP, RECORD_NAMESPACE)]:
            if name_of(record).startswith(f"deployment-{SCRATCH}"):
                track.api.delete(CONFIG_MAP, record)
        for role in [*track.api.list(CLUSTER_ROLE, labels=SWITCH_LABELS)]:
            if name_of(role).startswith(role_name(SCRATCH)):
                track.api.delete(CLUSTER_ROLE, role)

    many = max(track.backlog.jobs // 2, 2)
    few = max(many // 10, 1)
    large, small = track.race(contender(many), contender(few))
    forget_fleet()
    yield within(f"`rollout` of {many} deployments, for each", large.seconds / many, f"of {few}", small.seconds / few)


def enrollment(track):
    """Each lap makes new namespaces, because deleting them would take longer than the laps."""
    count, laps = 2 * track.backlog.jobs, itertools.count()
    labels = enrolled.namespace_labels(
        "dev", Standing("runner"), records.read_cluster_record(track.api).published_queues
    )

    def with_module(names):
        namespaces = [{"name": name, "role": "runner"} for name in names]
        return {"gatehouse.kueue.enrollment": {"deployment": "dev", "namespaces": namespaces}}

    def with_k8s(names):
        queue = {"apiVersion": LOCAL_QUEUE.api_version, "kind": LOCAL_QUEUE.kind} | enrolled.local_queue(QUEUES[0])
        queues = [queue | {"metadata": queue["metadata"] | {"name": "default", "namespace": name}} for name in names]
        return {"kubernetes.core.k8s": {"definition": [manifests.namespace(name, labels) for name in names] + queues}}

    def first_and_second_run(task_for):
        def first():
            lap = next(laps)
            names[:] = [f"{SCRATCH}{lap}-{number:03}" for number in range(count)]
            return track.play(task_for(names))

        def check(_lap):
            labelled = {
                name_of(each) for each in track.api.list(NAMESPACE) if labels.items() <= labels_of(each).items()
            }
            queued = {
                namespace_of(each) for each in track.api.list(LOCAL_QUEUE) if each["spec"]["clusterQueue"] == QUEUES[0]
            }
            expect("the namespaces that are not enrolled", {*names} - (labelled & queued), set())

        names = []
        return Contender(first, check), Contender(lambda: track.play(task_for(names)), expect_no_change)

    ours, ours_again, peer, peer_again = track.race(*first_and_second_run(with_module), *first_and_second_run(with_k8s))
    yield faster(f"`enrollment` of {count} namespaces", ours.seconds, "`k8s`", peer.seconds, 1.5)
    yield faster("its unchanged re-run", ours_again.seconds, "`k8s`", peer_again.seconds, 1.5)
