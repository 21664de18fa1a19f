"""The labels, annotations and names that have a meaning to Kueue."""

from __future__ import annotations

import re

# Kueue gives work that names no queue to the LocalQueue of this name.
DEFAULT_LOCAL_QUEUE = "default"
KUEUE_GROUP = "kueue.x-k8s.io"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
PRIORITY_CLASS_LABEL = "kueue.x-k8s.io/priority-class"
JOB_UID_LABEL = "kueue.x-k8s.io/job-uid"
KUEUE_MANAGED_LABEL = "kueue.x-k8s.io/managed"
# Kueue puts it on the pod templates of a job that it starts.
POD_SET_LABEL = "kueue.x-k8s.io/podset"
SUSPENDING_PARENT_ANNOTATION = "kueue.x-k8s.io/pod-suspending-parent"

# A label, or from Kueue 0.18 on also an annotation.
PREBUILT_WORKLOAD_KEY = "kueue.x-k8s.io/prebuilt-workload-name"
GATED_BY_ANNOTATION = "kueue.x-k8s.io/admission-gated-by"
MIN_PARALLELISM_ANNOTATION = "kueue.x-k8s.io/job-min-parallelism"

_KUEUE_KEY = re.compile(r"(^|\.)kueue\.x-k8s\.io/", re.IGNORECASE)


def is_kueue_key(key: str) -> bool:
    return bool(_KUEUE_KEY.search(key))


ADMISSION_GATE = "kueue.x-k8s.io/admission"
# Kueue takes this scheduling gate off once it has placed the Pod in the topology.
TOPOLOGY_SCHEDULING_GATE = "kueue.x-k8s.io/topology"
# The Pods that an elastic job has yet to get quota for have this scheduling gate.
ELASTIC_SCHEDULING_GATE = "kueue.x-k8s.io/elastic-job"
POD_FINALIZER = "kueue.x-k8s.io/managed"
# A label, or from Kueue 0.18 on also an annotation.
POD_GROUP_KEY = "kueue.x-k8s.io/pod-group-name"
# Pods of one group that ask for the same have the same value, which names their pod set.
ROLE_HASH_ANNOTATION = "kueue.x-k8s.io/role-hash"
POD_GROUP_SERVING_ANNOTATION = "kueue.x-k8s.io/pod-group-serving"
POD_GROUP_SIZE_ANNOTATION = "kueue.x-k8s.io/pod-group-total-count"


def gate_names(gated_by: str) -> list[str]:
    """The gates in a value of GATED_BY_ANNOTATION. Kueue allows spaces around each."""
    return [gate.strip() for gate in gated_by.split(",") if gate.strip()]
