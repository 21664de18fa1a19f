"""The whole draft: who runs Kueue, the queues and their work, and what was left out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from ...._base.errors import InvalidInput, Refused, first_few, raise_faults
from ...._base.objects import JSON
from ...._inventory.controller.promises import PROMISES
from ...._inventory.declaration import Declaration
from ...._inventory.namespaces import parse_namespaces, roles_of, unknown_role_faults, with_known_roles
from ...._inventory.settings import PREFIX
from ...._inventory.shapes import assess, homeless_shapes, parse_shapes
from ...._records.names import DEFAULT_NAME_PREFIX, QueueNames
from .cautions import cautions
from .commented import Noted, as_comment, as_yaml, read_back, without_notes
from .first_queue import first_queue_variables
from .found import NO_QUEUES, OUR_QUEUES, THEIR_QUEUES
from .present_queues import our_queue_variables, their_queue_variables
from .seen import Seen
from .shapes import ShapeJudge

_MOST_LEFT_OUT = 100
_HEADING = (
    "A draft of one host's variables, written by gatehouse.kueue.survey from what was in its cluster. Read it, change "
    "what you know better, and save it in your inventory's host_vars. Then gatehouse.kueue.plan says what a rollout "
    "would do."
)
_MANAGED = (
    "This collection manages the cluster already. Keep the other variables of its inventory beside these: the "
    "controller's, the priority classes, the guardrails, the projects and the telemetry are not drafted."
)
_LIMITS = "Before admission goes on, read the known limits in the collection's docs/limits.md. This line accepts them:"


@dataclass(frozen=True)
class Draft:
    """The text of a draft, and what it declares."""

    text: str
    found: str
    """Whose queues the cluster has."""
    variables: JSON
    """The variables as they are read back from the text, without their prefix."""
    declared: Declaration
    left_out: list[str]
    cautions: list[str]

    @classmethod
    def of(
        cls, seen: Seen, host_deployment: str, target: Mapping[str, Noted], *, node_autoscaler: bool = False
    ) -> Self:
        """Draft the variables, beginning with those of `target`. Raises Refused if a rollout would refuse them."""
        left_out: list[str] = []
        judge = ShapeJudge(seen, left_out)
        try:
            if published := seen.record.published_queues:
                found, queues = OUR_QUEUES, our_queue_variables(seen, published, judge, left_out)
            elif seen.has_queues:
                found, queues = THEIR_QUEUES, their_queue_variables(seen, judge, left_out)
            else:
                found, queues = NO_QUEUES, first_queue_variables(seen, judge, left_out)
            noted = dict(target) | dict(
                _controller_variables(seen, host_deployment, without_notes(queues).get("name_prefix"))
            )
            if node_autoscaler:
                noted["node_autoscaler"] = Noted(True, "As this survey was told.")
            drafted = Declaration.parse(without_notes(queues), PREFIX)
            careful = [*cautions(seen, drafted.names, drafted.manifests)]
            text = _text(noted | queues, left_out, [_MANAGED, *careful] if found == OUR_QUEUES else careful)
            variables = {name.removeprefix(PREFIX): value for name, value in read_back(text).items()}
            return cls(text, found, variables, _checked(variables, seen), left_out, careful)
        except InvalidInput as error:
            raise Refused(f"No draft was written, because a rollout would refuse it: {error}") from None


def _controller_variables(seen: Seen, host_deployment: str, prefix: str | None) -> Iterator[tuple[str, Noted]]:
    if seen.deployment != host_deployment:
        yield "deployment", Noted(seen.deployment, "The cluster's record names this deployment as its owner.")
    yield "cluster_owner", Noted(True, "This host sets up the cluster's queues. Only one host of a cluster may.")
    if kueue := seen.their_kueue:
        whose = f"Someone else's Kueue {kueue.version.text} runs in {kueue.namespace}. It is never upgraded or removed."
        yield "controller_external", Noted(True, whose)
        if broken := kueue.broken_promises(QueueNames(prefix or DEFAULT_NAME_PREFIX)):
            note = "How that Kueue differs from one that this collection installs. To list one here is to accept it."
            yield "acknowledge_broken_promises", Noted([Noted(name, PROMISES[name]) for name in broken], note)
    elif controller := seen.record.controller:
        whose = f"From the cluster's record, which has Kueue {controller.version}."
        yield "controller_external" if controller.external else "enabled", Noted(True, whose)
    else:
        caution = " Its CRDs exist, so first make sure that none runs under other names." if seen.has_kueue_api else ""
        yield "enabled", Noted(True, f"No Kueue was found, so a rollout installs it.{caution}")
        if devices := seen.context.rules.resource_of_class:
            mappings = [{"name": resource, "deviceClassNames": [name]} for name, resource in devices.items()]
            note = "The name in budgets of each DeviceClass that a ResourceClaimTemplate asks for."
            yield "controller_config", Noted({"resources": {"deviceClassMappings": mappings}}, note)


def _text(variables: JSON, left_out: list[str], remarks: list[str]) -> str:
    paragraphs = [["---", *as_comment(_HEADING)], *map(as_comment, remarks)]
    if left_out:
        items = (line for each in first_few(left_out, _MOST_LEFT_OUT) for line in as_comment(each, "- "))
        paragraphs.append([*as_comment("Left out of this draft:"), *items])
    paragraphs.append([*as_comment(_LIMITS), f"# {PREFIX}acknowledge_limits: true"])
    paragraphs += [[*as_yaml({PREFIX + name: value})] for name, value in variables.items()]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _checked(variables: JSON, seen: Seen) -> Declaration:
    """Put the variables through the parsers and checks that a rollout uses."""
    declared = Declaration.parse(variables, PREFIX)
    declared.require_queue()
    queues, published = declared.all_queues, declared.to_publish
    namespaces = with_known_roles(parse_namespaces(variables["namespaces"], f"{PREFIX}namespaces"), published)
    shapes = parse_shapes(variables["shapes"], f"{PREFIX}shapes")
    assessed = (assess(each, name, queues.get(name), seen.context) for name in shapes for each in shapes[name])
    raise_faults(
        unknown_role_faults(roles_of(namespaces), published.queue_of_role, f"{PREFIX}namespaces"),
        homeless_shapes(shapes, queues, f"{PREFIX}shapes"),
        (fault for each in assessed for fault in each.faults),
    )
    return declared
