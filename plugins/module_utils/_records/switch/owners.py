"""The name under which an owner of older work is listed, worked out alike in Python and in the match conditions.

A request shows only an object's own owner references and labels, so a name is made of those.

- A kind that Kubernetes or Kueue knows goes by `Kind/name`.
- A Job goes by `Job/name/uid` and any other kind by `Kind.group/name/uid`, so that a later namesake is new work.
- An owner that replaces what it makes is named in place of that, where the Pods' labels tell: a Deployment or an Argo
  Rollout in place of its ReplicaSets, and a JobSet in place of its Jobs.
"""

from __future__ import annotations

import json

from ..._base.objects import JSON, labels_of, name_of, uid_of
from ..._base.resources import REPLICA_SET, Resource
from ..._kueue.kinds import BUILT_IN_SERVICES, DEPLOYMENT, JOB, JOB_SET, OPERATED_KINDS, POD

# Anyone can write an owner reference, but not send a request as one of Kubernetes' own controllers.
IS_FROM_A_CONTROLLER = (
    '(request.userInfo.username == "system:kube-controller-manager"'
    ' || request.userInfo.username.startsWith("system:serviceaccount:kube-system:"))'
)
OWNER_REFERENCES = "object.metadata.?ownerReferences.orValue([])"

# These name each ReplicaSet after themselves and the value of this label.
_KIND_OF_HASH_LABEL = {"pod-template-hash": DEPLOYMENT.kind, "rollouts-pod-template-hash": "Rollout"}
SERVICE_OWNERS = {*(kind.kind for kind in BUILT_IN_SERVICES), *_KIND_OF_HASH_LABEL.values()}
"""The kinds in the names of those owners that a namespace's choice of `services` is about."""


def _group_kind(kind: Resource) -> str:
    return f"{kind.kind}.{kind.group}"


_OPERATED = [*map(_group_kind, OPERATED_KINDS)]
_BY_NAME = [*map(_group_kind, BUILT_IN_SERVICES), *_OPERATED]


def owner_of_pod(pod: JSON) -> str | None:
    """Name the owner that would make the Pod's successor: its controller, or else its first owner."""
    references = pod["metadata"].get("ownerReferences") or []
    maker = next((each for each in references if each.get("controller")), references[0] if references else None)
    return maker and _owner_name(maker, labels_of(pod))


def as_owner(kind: Resource, obj: JSON) -> str:
    """Name an object as its Pods would name it."""
    reference = {"apiVersion": kind.api_version, "kind": kind.kind, "name": name_of(obj), "uid": uid_of(obj)}
    return _owner_name(reference, labels_of(obj.get("spec", {}).get("template")))


def kind_of(owner: str) -> str:
    """The kind of a listed owner, with its group if it is an unknown one."""
    return owner.partition("/")[0]


def is_of_unknown_kind(owner: str) -> bool:
    return "." in kind_of(owner)


def kind_and_name(owner: str) -> tuple[str, str]:
    """A listed owner as people name it."""
    kind, name, *_uid = owner.split("/")
    return kind.partition(".")[0], name


def is_a_job(owner: str) -> bool:
    """Whether a listed owner, with or without its namespace in front, is a Job."""
    return owner.split("/")[-3:-2] == [JOB.kind]


def _owner_name(reference: JSON, pod_labels: dict[str, str]) -> str:
    kind, name = reference["kind"], reference["name"]
    group_kind = f"{kind}.{reference['apiVersion'].partition('/')[0]}"
    if group_kind == _group_kind(JOB):
        job_set = pod_labels.get(str(JOB_SET.pod_label))
        return f"{JOB_SET.kind}/{job_set}" if job_set else f"{kind}/{name}/{reference['uid']}"
    if kind == REPLICA_SET.kind:
        for label, above in _KIND_OF_HASH_LABEL.items():
            if label in pod_labels and name.endswith(f"-{pod_labels[label]}"):
                return f"{above}/{name.rpartition('-')[0]}"
    return f"{kind}/{name}" if group_kind in _BY_NAME else f"{group_kind}/{name}/{reference['uid']}"


def listed_owners() -> str:
    """Build the CEL for a list with the `namespace/owner` by which a new object is older work, or an empty list.

    For a Pod that is `owner_of_pod`. Other work is older only as a part of an operator's job, such as the Job of a
    JobSet, or where an operator makes a listed service again. So the next Job of any other owner is new work.
    """

    def label(key: str | None) -> str:
        return f'object.metadata.?labels[?"{key}"]'

    group_kind, by_name = 'o.kind + "." + o.apiVersion.split("/")[0]', 'o.kind + "/" + o.name'
    is_a_job_reference = f'{group_kind} == "{_group_kind(JOB)}"'
    choices = {
        f'request.kind.kind != "{POD.kind}"': (
            f'({group_kind} in {json.dumps(_OPERATED)} ? {by_name} : request.kind.kind + "/" + request.name)'
        ),
        f"{is_a_job_reference} && !{IS_FROM_A_CONTROLLER}": '"/"',
        is_a_job_reference: (
            f'{label(JOB_SET.pod_label)}.optMap(name, "{JOB_SET.kind}/" + name).orValue({by_name} + "/" + o.uid)'
        ),
        **{
            f'o.kind == "{REPLICA_SET.kind}" && o.name.endsWith("-" + {label(key)}.orValue("/"))': (
                f'"{above}/" + o.name.substring(0, o.name.lastIndexOf("-"))'
            )
            for key, above in _KIND_OF_HASH_LABEL.items()
        },
        f"{group_kind} in {json.dumps(_BY_NAME)}": by_name,
    }
    by_uid = f'{group_kind} + "/" + o.name + "/" + o.uid'
    owner = "".join(f"{test} ? {name} : " for test, name in choices.items()) + by_uid
    makers = f"{OWNER_REFERENCES}.filter(o, o.?controller.orValue(false)) + {OWNER_REFERENCES}"
    return f'[{makers}].filter(all, size(all) > 0).map(all, all[0]).map(o, request.namespace + "/" + ({owner}))'
