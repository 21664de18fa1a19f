"""What the trusted caller asks of one job. Only the definition comes from the job's author."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...._base.checks import anything, mapping_of, one_of, record, shown, text
from ...._base.documents import require_plain
from ...._base.errors import raise_faults, some_of
from ...._base.names import is_dns_name, is_label_value, name_faults
from ...._base.objects import JSON, dig, fingerprint
from ...._base.resources import LEASE, Key
from ...._kueue.kinds import KINDS, RAY_CLUSTER, RAY_JOB, TRAIN_JOB, JobKind
from ...._records.gated_mark import GATED_KINDS, PLAIN_MODE
from ...._records.names import RECORD_NAMESPACE
from ...._records.timekeeper import TIMEKEEPER
from .authors_input import is_reserved_key, names_a_project

GATED, OPEN, ABSENT = "gated", "open", "absent"
RUNTIME_KINDS = ("ClusterTrainingRuntime", "TrainingRuntime")
# KubeRay makes the names of Services from these.
_LONGEST_NAME = {RAY_CLUSTER: 53, RAY_JOB: 47}

_DEFINITION = record(
    {
        "apiVersion": text,
        "kind": one_of(*(kind.kind for kind in (*GATED_KINDS, RAY_JOB))),
        "spec": mapping_of(anything),
        "metadata": record({"annotations": mapping_of(text), "labels": mapping_of(anything)}),
        "status": anything,
    },
    required=["kind", "spec"],
    closed=True,
)


@dataclass(frozen=True)
class Order:
    """What the caller asks of one gated job. Build it with `parse_order`, which checks it."""

    kind: JobKind
    name: str
    namespace: str
    state: str
    held: bool | None = None
    """Whether to hold the job or release it. None leaves it as it is."""
    mode: str | None = None
    project: str | None = None
    definition: JSON | None = None
    priority_class: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    keep_labels: tuple[str, ...] = ()
    require_readmission_gate: bool = False
    admission_lease: Key | None = None
    """The Lease of whatever approves the job's restarts, if the caller relies on that."""
    runtimes: tuple[tuple[str, str], ...] | None = None
    """The kind and name of each runtime that a TrainJob may use. None allows any."""

    @property
    def subject(self) -> str:
        return f"{self.kind.kind} {self.namespace}/{self.name}"

    @property
    def can_wait(self) -> bool:
        """Whether the job can be gated and held.

        A RayJob here only selects a cluster. That cluster holds the quota, and KubeRay cannot suspend the job.
        """
        return self.kind in GATED_KINDS

    @property
    def starts_closed(self) -> bool:
        return self.state == GATED or bool(self.held)

    @property
    def may_create_in_a_queue(self) -> bool:
        return self.definition is not None and self.state != ABSENT and self.can_wait and self.mode != PLAIN_MODE

    @property
    def fingerprint(self) -> str:
        return fingerprint(dig(self.definition, "spec"))

    def creation_faults(self) -> Iterator[str]:
        """Why the job may not be created. One that exists can still be held and removed."""
        if (longest := _LONGEST_NAME.get(self.kind)) and not (self.name[0].isalpha() and len(self.name) <= longest):
            yield (
                f"The name of {self.subject} must start with a letter and have at most {longest} characters, or "
                "KubeRay never starts it. Choose another."
            )
        if self.kind is TRAIN_JOB and self.runtimes is not None:
            group, kind, name = (
                dig(self.definition, "spec", "runtimeRef", key) for key in ("apiGroup", "kind", "name")
            )
            kind = kind or RUNTIME_KINDS[0]
            if group not in (None, TRAIN_JOB.group) or (kind, name) not in self.runtimes:
                allowed = some_of([" ".join(each) for each in self.runtimes]) or "none"
                yield f"{self.subject} uses {kind} {shown(name)}, which is not in runtimes. Use one of: {allowed}."


def _lease_named(given: str) -> Key:
    namespace, name = given.split("/", 1) if "/" in given else (RECORD_NAMESPACE, given)
    if name_faults("", namespace) or not is_dns_name(name):
        raise_faults([f"admission_lease is {shown(given)}. Give namespace/name, or the timekeeper's: {TIMEKEEPER}."])
    return Key(LEASE, name, namespace)


def parse_order(options: JSON, definition: JSON | None, origin: str) -> Order:
    if definition is not None:
        require_plain(definition, origin)
        raise_faults(_DEFINITION(definition, origin))
    kind = options["kind"] or dig(definition, "kind")
    name = options["name"] or dig(definition, "metadata", "name")
    if kind is None or name is None:
        missing = "kind" if kind is None else "name"
        raise_faults([f"{missing} is missing. Set that option, or give a definition that has it."])
    wants_gate = options["require_readmission_gate"]
    order = Order(
        kind=KINDS[kind],
        name=name,
        namespace=options["namespace"],
        state=options["state"],
        held=options["held"],
        mode=options["mode"],
        project=_project(options, definition, origin),
        definition=definition,
        priority_class=options["priority_class"] or None,
        labels=options["labels"],
        keep_labels=tuple(options["keep_labels"]),
        admission_lease=_lease_named(options["admission_lease"]) if options.get("admission_lease") else None,
        require_readmission_gate=KINDS[kind] is TRAIN_JOB if wants_gate is None else wants_gate,
        runtimes=None
        if options["runtimes"] is None
        else tuple((each["kind"], each["name"]) for each in options["runtimes"]),
    )
    raise_faults(
        name_faults("name" if options["name"] else f"{origin}.metadata.name", name),
        name_faults("namespace", order.namespace),
        _definition_faults(order.kind, definition, origin) if definition else (),
        _option_faults(order),
    )
    return order


def _project(options: JSON, definition: JSON | None, origin: str) -> str | None:
    label, given = options["project_label"], options["project"] or None
    named = dig(definition, "metadata", "labels", label) if label else None
    if named is None:
        return given
    raise_faults(text(named, f"The label {label} of {origin}"))
    if given not in (None, named):
        raise_faults([f"project is {shown(given)}, but the label {label} of {origin} is {shown(named)}. Correct one."])
    return str(named) or None


def _definition_faults(kind: JobKind, definition: JSON, origin: str) -> Iterator[str]:
    if definition["kind"] != kind.kind:
        yield f"kind is {kind.kind}, but {origin} is a {definition['kind']}. Give a {kind.kind}."
    elif dig(definition, "apiVersion", default=kind.api_version) != kind.api_version:
        yield f"{origin}.apiVersion is {shown(definition['apiVersion'])}. Use {kind.api_version}."
    elif kind is RAY_JOB and (
        dig(definition, "spec", "rayClusterSpec") or not definition["spec"].get("clusterSelector")
    ):
        yield (
            f"{origin} is a RayJob that does not just select a cluster. Dispatch its cluster as a RayCluster, and "
            "give the RayJob a clusterSelector and no rayClusterSpec."
        )


def _option_faults(order: Order) -> Iterator[str]:
    if not order.can_wait and order.starts_closed and order.state != ABSENT:
        yield "A RayJob that selects a cluster cannot be gated or held. Open it, and gate or hold its RayCluster."
    if order.priority_class and not is_label_value(order.priority_class):
        yield f"priority_class is {shown(order.priority_class)}. Give the name of a WorkloadPriorityClass."
    yield from mapping_of(text)(order.labels, "labels")
    for key in filter(is_reserved_key, map(str, order.labels)):
        yield f"labels has {shown(key)}, which gated_job sets itself. Use project and priority_class."
    for key in order.keep_labels:
        if is_reserved_key(key) or names_a_project(key):
            yield f"keep_labels has {shown(key)}, which would let the author choose a queue or project. Remove it."
