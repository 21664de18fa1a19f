"""Queues and Workloads for the model of Kueue's scheduler, written short."""

from functools import cache
from random import Random

from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cluster_queue import FAIR_STRATEGIES, ClusterQueue
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.cohorts import Cohort, with_cohorts
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.demand import Demands, estimated_demand, outline_of
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.kueue_setup import KueueSetup
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.pods.charge import ChargeContext, KueueRules
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.outcome import possible_outcomes
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.queue_model import QueueModel
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.scheduler import Scheduler
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.timing import Timing
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.workload_info import WorkloadInfo
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.versions import KueueVersion
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.workloads import Turn

from .teams import quotas

FAIR = FAIR_STRATEGIES
LOWER, NEWER = {"withinClusterQueue": "LowerPriority"}, {"withinClusterQueue": "LowerOrNewerEqualPriority"}
ANY, TAKES_BACK_LOWER = {"reclaimWithinCohort": "Any"}, {"reclaimWithinCohort": "LowerPriority"}
STRICT = {"queueingStrategy": "StrictFIFO"}


def limited(nominal, borrowing=None, lending=None):
    return {"nominalQuota": nominal, "borrowingLimit": borrowing, "lendingLimit": lending}


def group(**cpus_of_flavor):
    flavors = [quotas(name, cpu=cpu)["flavors"][0] for name, cpu in cpus_of_flavor.items()]
    return {"coveredResources": ["cpu"], "flavors": flavors}


def queue(cpu, cohort=None, usage=0, **spec):
    """With that many CPUs of the flavor `f`, or else with a list of resource groups."""
    reserved = [{"name": "f", "resources": [{"name": "cpu", "total": usage}]}]
    spec |= {"resourceGroups": cpu if isinstance(cpu, list) else [group(f=cpu)], "cohortName": cohort}
    return {"spec": spec, "status": {"flavorsReservation": reserved}}


def cohort(name, parent=None, cpu=None, **spec):
    groups = [] if cpu is None else [group(f=cpu)]
    return Cohort.from_json(
        {"metadata": {"name": name}, "spec": {"parentName": parent, "resourceGroups": groups} | spec}
    )


def kueue(version="0.19.2", config=None, **gates):
    return KueueSetup(KueueVersion.of(version), config or {}, gates)


def queue_model(cohorts=(), fair=(), flavors=None, setup=None, **raw):
    queues = {name: ClusterQueue.from_json(each | {"metadata": {"name": name}}, flavors) for name, each in raw.items()}
    open_to = dict.fromkeys(queues, ("team",))
    return QueueModel(with_cohorts(queues, cohorts), cohorts, open_to, fair, setup or kueue())


def pod_set(requests, count=1, spec=None, **fields):
    """`requests` are those of each Pod, or only its CPUs."""
    requests = requests if isinstance(requests, dict) else {"cpu": requests}
    pod = {"containers": [{"name": "main", "resources": {"requests": requests}}]} | (spec or {})
    return {"name": "main", "count": count, "template": {"spec": pod}} | fields


def demand(*pod_sets, version=None):
    if version is None:
        return estimated_demand(outline_of(pod_sets))
    return _demands(version).of("team", outline_of(pod_sets))


@cache
def _demands(version):
    return Demands(ChargeContext(KueueRules.of(version, {})))


def info(name, asked, priority=0, *, at=0, since=None, holds=None, **fields):
    """Make a Workload in the queue that is its name's first letter. It asks for CPUs, or for a Demand.

    With `since`, it has reserved quota since then: its CPUs of the flavor `f`, unless it `holds` something else.
    """
    wanted = demand(pod_set(asked)) if isinstance(asked, int) else asked
    usage = None if since is None else holds or {("f", "cpu"): int(wanted.requests["cpu"].value * 1000)}
    return WorkloadInfo(name[0], Turn(-priority, f"{at:06}", name), wanted, "team", usage, since or 0, **fields)


def names(infos):
    return " ".join(sorted(each.turn.uid for each in infos))


def outcomes(after, infos, on_the_way=(), **options):
    return {
        (names(started), names(preempted))
        for started, preempted in possible_outcomes(on_the_way, after, infos, **options)
    }


def scheduler_with(model, infos, **timing):
    scheduler = Scheduler(model, Random(0), 10_000, Timing(tries_per_class=1)._replace(**timing))
    for each in infos:
        if not each.is_pending:
            scheduler.add_reserving(each, each.usage, each.reserved_at, is_evicted=each.is_evicted)
    scheduler.add_pending(each for each in infos if each.is_pending and model.is_queued(each))
    return scheduler


def settled(model, infos, **timing):
    """Run the scheduler once. Returns the CPUs that each admitted Workload gets of each flavor, and who is evicted."""
    scheduler = scheduler_with(model, infos, **timing)
    admitted = {
        each.info.turn.uid: {flavor: amount // 1000 for (flavor, name), amount in each.usage.items() if name == "cpu"}
        for each in scheduler.schedule_until_idle(now=100)
    }
    return admitted, names(scheduler.evicted)
