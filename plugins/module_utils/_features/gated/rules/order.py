"""What the trusted caller asks of one job. Only the definition comes from the job's author."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...._base.checks import anything, mapping_of, one_of, record, shown, text
from ...._base.documents import require_plain
from ...._base.errors import raise_faults
from ...._base.names import is_label_value, name_faults
from ...._base.objects import JSON, dig, fingerprint
from ...._kueue.kinds import KINDS, RAY_JOB, JobKind
from ...._site.gated_mark import GATED_KINDS, PLAIN_MODE
from .authors_input import is_reserved_key, names_a_project

GATED, OPEN, ABSENT = "gated", "open", "absent"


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
    """Build it with `parse_order`, which checks it."""

    kind: JobKind
    name: str
    namespace: str
    state: str
    held: bool | None = None
    """None leaves the switch as it is."""
    mode: str | None = None
    project: str | None = None
    definition: JSON | None = None
    priority_class: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    keep_labels: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return f"{self.kind.kind} {self.namespace}/{self.name}"

    @property
    def can_wait(self) -> bool:
        """A RayJob here only selects a cluster. That cluster holds the quota, and KubeRay cannot suspend the job."""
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


def parse_order(options: JSON, definition: JSON | None, origin: str) -> Order:
    if definition is not None:
        require_plain(definition, origin)
        raise_faults(_DEFINITION(definition, origin))
    kind = options["kind"] or dig(definition, "kind")
    name = options["name"] or dig(definition, "metadata", "name")
    if kind is None or name is None:
        missing = "kind" if kind is None else "name"
        raise_faults([f"{missing} is missing. Set that option, or give a definition that has it."])
    order = Order(
        kind=KINDS[kind],
        name=name,
        namespace=options["namespace"],
        state=options["state"],
        held=options["held"],
        mode=options["mode"],
        project=options["project"] or None,
        definition=definition,
        priority_class=options["priority_class"] or None,
        labels=options["labels"],
        keep_labels=tuple(options["keep_labels"]),
    )
    raise_faults(
        name_faults("name" if options["name"] else f"{origin}.metadata.name", name),
        name_faults("namespace", order.namespace),
        _definition_faults(order.kind, definition, origin) if definition else (),
        _option_faults(order),
    )
    return order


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
