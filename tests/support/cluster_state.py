"""What a cluster holds, without the ids, times and keys that differ between any two clusters."""

import json
import re

_KINDS = (
    "namespaces,configmaps,secrets,serviceaccounts,services,deployments,statefulsets,jobs,leases,"
    "roles,rolebindings,clusterroles,clusterrolebindings,"
    "mutatingwebhookconfigurations,validatingwebhookconfigurations"
)
_KUEUE_KINDS = "clusterqueues,localqueues,resourceflavors,workloadpriorityclasses,workloads"
_BY_CHANCE = re.compile(
    # Kubernetes' own, then Kueue's and the records'. A chart that took a second try has a higher revision, and
    # the canary's fingerprint covers a time.
    r"(.*[/-])?(uid|resourceVersion|generation|creationTimestamp|status|caBundle|clusterIPs?)"
    r"|ca\.(crt|key)|tls\.(crt|key)|holderIdentity|acquireTime|renewTime|leaseTransitions"
    r"|at|changed_at|published_at|id|revision|fingerprint"
)
# Kueue names a Workload, and a StatefulSet's group of Pods, by a hash of the owner's UID.
_HASHED_NAME = re.compile(r"\b((?:job|statefulset)-[a-z0-9-]+)-[0-9a-f]{5}\b")


def cluster_state(kubectl):
    """Each object by its kind and name. Of a Helm release, only the status of its newest revision."""
    # As a table, which spares the megabytes of their schemas.
    crds = [line.split()[0] for line in kubectl("get", "customresourcedefinitions", "--no-headers").splitlines()]
    objects = kubectl.items(_KINDS + f",{_KUEUE_KINDS}" * ("workloads.kueue.x-k8s.io" in crds))
    state = {"CRDs": crds}
    for obj in sorted(objects, key=_helm_revision):
        metadata = obj["metadata"]
        place = metadata.get("namespace", "")
        if _helm_revision(obj):
            state[f"Helm release {place}/{metadata['labels']['name']}"] = metadata["labels"]["status"]
        elif (place, metadata["name"]) == ("gatehouse-kueue", "changes"):
            continue  # The log tells the way to a state, which differs between runs.
        elif place != "kube-system" and not metadata["name"].startswith(("system:", "kubernetes")):
            state[_steady(f"{obj['kind']} {place}/{metadata['name']}")] = _steady(obj)
    return state


def differences(state, other):
    return {name: (state.get(name), other.get(name)) for name in state | other if state.get(name) != other.get(name)}


def _helm_revision(obj):
    return int(obj["metadata"]["labels"]["version"]) if obj.get("type") == "helm.sh/release.v1" else 0


def _steady(value):
    if isinstance(value, dict):
        return {
            key: _steady(
                json.loads(item) if key in ("record.json", "gatehouse.kueue/record") and item.startswith("{") else item
            )
            for key, item in value.items()
            if not _BY_CHANCE.fullmatch(key)
        }
    if isinstance(value, list):
        return [*map(_steady, value)]
    return _HASHED_NAME.sub(r"\1", value) if isinstance(value, str) else value
