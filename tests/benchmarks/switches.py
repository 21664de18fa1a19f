"""The rows of the switch, on a lab of their own: rollbacks while Kueue is down, and what a Pod pays for it."""

import json
import socket
import threading
import time
from datetime import datetime
from statistics import median

from ansible_collections.gatehouse.kueue.plugins.module_utils._base.objects import labels_of, timestamp
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.resources import NAMESPACE
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.guardrails.policies import BINDING
from ansible_collections.gatehouse.kueue.plugins.module_utils._changes.switching import sync_switch
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube.reconcile import Writer
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kinds import JOB, POD
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.closure import UNQUEUED_POLICY_NAME
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.names import STANDING_LABEL
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.store import update_deployment_record
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.toggle import switched_on

from tests.benchmarks.reads import EMPTY
from tests.benchmarks.table import Row, within
from tests.benchmarks.track import Contender, expect, say
from tests.support import manifests
from tests.support.ansible import lab_inventory
from tests.support.switches import standing, strip_conditions

DEPLOYMENTS, HUNG_HOSTS, NAMESPACES = 64, 10, 10_000
_PODS = 300
# Long after the healthy hosts are done. A rollback would wait for the others for over a minute.
_HUNG_SECONDS = 20


def switches(track):
    cluster, writer = track.cluster, Writer(track.api, check_mode=False)
    cluster.ansible.playbook("rollout", "--limit", "staging", kueue_rollout_stage="install").succeeded()
    fleet = {f"fleet-{number}": [f"fleet-{number}"] for number in range(DEPLOYMENTS)}
    wide = {"wide": [f"wide-{number:058}" for number in range(NAMESPACES)]}
    for deployments in (fleet, wide):
        say(f"enrolling {sum(map(len, deployments.values())):,} namespaces")
        for name, namespaces in deployments.items():
            cluster.ansible.succeeds("deployment", deployment=name, state="enabled", namespaces=standing(*namespaces))
        yield _pod_creation(track, writer, [*deployments.values()][-1][-1])
        with cluster.kubectl.controller_stopped():
            yield _rollback(track, writer, deployments, HUNG_HOSTS * (deployments is fleet))


def _rollback(track, writer, deployments, hung):
    def command():
        for name in deployments:
            # Not through the module, which needs Kueue to switch on.
            record = update_deployment_record(
                writer,
                name,
                lambda live: switched_on(live, "", [live.rollback and live.rollback.id], timestamp(track.api.now())),
            )
            sync_switch(writer, name, record)
        silent = [socket.create_server(("127.0.0.1", 0)) for _ in range(hung)]
        threading.Timer(_HUNG_SECONDS, lambda: [each.close() for each in silent]).start()
        servers = [f"https://127.0.0.1:{each.getsockname()[1]}" for each in silent]
        hosts = {
            f"hung-{n}": {"kueue_kubeconfig": track.cluster.kubeconfig_with(server=url)}
            for n, url in enumerate(servers)
        }
        inventory = lab_inventory()
        inventory["all"]["hosts"] = hosts | {name: {} for name in deployments}
        audit.seek(0, 2)
        playbook = track.playbook("gatehouse.kueue.rollback", inventory=track.written("hung", inventory))
        return ["sh", "-c", f'"$@"; test $? = {2 if hung else 0}', "sh", *playbook]

    def check(lap):
        events = [json.loads(line) for line in audit if "clusterroles/gatehouse-kueue-switch-" in line]
        expect("the switches that were written", len(events), len(deployments))
        until_off.append(
            max(datetime.fromisoformat(each["stageTimestamp"]).timestamp() for each in events) - lap.started_at
        )
        for namespaces in deployments.values():
            probe = track.api.create(JOB, manifests.job("probe", namespaces[-1]), dry_run=True)
            expect("a new Job is suspended", probe["spec"]["suspend"], False)

    until_off = []
    with track.cluster.lab.audit_log.open() as audit:
        _, empty = track.race(Contender(command, check), track.empty)
    what = f"the last of {DEPLOYMENTS} behind {hung} hung hosts" if hung else f"{NAMESPACES:,} namespaces"
    return within(f"`rollback`, until off: {what}", median(until_off), EMPTY, empty.seconds, 6)


def _pod_creation(track, writer, namespace):
    """A bare Pod is the worst case: the authorizer looks through every switch, and finds no grant."""

    def milliseconds():
        track.wait_until_idle()
        times = []
        for _ in range(_PODS):
            started = time.perf_counter()
            pod = track.api.create(POD, manifests.pod("probe", namespace), dry_run=True)
            times.append(1000 * (time.perf_counter() - started))
            expect("the Pod's queue", labels_of(pod).get(manifests.QUEUE), "default")
        return median(times)

    rounds = []
    for _ in range(track.runs):
        strip_conditions(track.cluster)
        binding = track.api.get(BINDING, UNQUEUED_POLICY_NAME)
        track.api.delete(BINDING, binding)
        without = milliseconds()
        track.api.create(BINDING, {"metadata": {"name": UNQUEUED_POLICY_NAME}, "spec": binding["spec"]})
        sync_switch(writer, "fleet-0", None)
        rounds.append((milliseconds(), without))
    ours, without = map(median, zip(*rounds, strict=True))
    enrolled = sum(1 for _ in track.api.list(NAMESPACE, labels={STANDING_LABEL: True}, metadata_only=True))
    beside = f"without the conditions and the policy: {without:.1f} ms"
    what, ratio = f"creating a Pod, among {enrolled:,} standing namespaces", ours / without
    return Row(what, f"{ours:.1f} ms", beside, f"{ratio:.2f}", "at most 1.25 times", ratio <= 1.25)
