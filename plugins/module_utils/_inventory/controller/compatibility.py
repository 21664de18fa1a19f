"""Check a version of Kueue, and the feature gates, chart values and configuration that are meant for it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping

from ..._base.checks import did_you_mean, nearest
from ..._base.errors import Refused
from ..._base.objects import JSON, dig
from ..._kueue.kinds import KINDS
from ..._kueue.versions import ALL_GATES, LATER_CHART_VALUES, SUPPORTED, KueueVersion, Trait
from ..settings import ControllerSettings

_GATES = "kueue_controller_feature_gates"
GATE_OF_KIND = {"SparkApplication": "SparkApplicationIntegration"}
_ALLOW = "kueue_allow_untested_version"


def untested_words(version: KueueVersion) -> str:
    which = f"Kueue {version.text}" if version.number else f"a Kueue whose version cannot be told ({version.text!r})"
    return f"This collection supports Kueue {SUPPORTED}, and is untested with {which}."


def require_supported(version: KueueVersion, settings: ControllerSettings, warn: Callable[[str], None]) -> None:
    """Refuse an untested version of Kueue, unless the operator allows it.

    Only installing or adopting a Kueue asks this. All else works with whatever the cluster runs.
    """
    if version.is_supported:
        return
    if not settings.allow_untested_version:
        raise Refused(f"{untested_words(version)} Use a supported version, or set {_ALLOW} to true.")
    warn(f"{untested_words(version)} It is taken to behave as 0.{version.minor} does, since {_ALLOW} is set.")


def gate_faults(gates: Mapping[str, bool], version: KueueVersion, *, allow_untested: bool) -> Iterator[str]:
    """The gates with which this version would not start."""
    if not allow_untested:
        yield from filter(None, (_unknown_gate_fault(name, version) for name in gates if not version.knows(name)))
    if not version.is_supported:
        return
    for name, is_on in gates.items():
        if (gate := version.gates.get(name)) and gate.is_locked and is_on != gate.default:
            state = "on" if gate.default else "off"
            yield f"{_GATES}.{name} is locked {state} in Kueue {version.text}, which would not start. Remove it."
    for needed, dependants in version.unmet_dependencies(gates).items():
        yield (
            f"{_GATES} leaves {needed} off, and Kueue {version.text} would not start with these on: "
            f"{', '.join(dependants)}. Turn {needed} on, or set each of them to false."
        )


def _unknown_gate_fault(name: str, version: KueueVersion) -> str | None:
    fault = f"{_GATES}.{name} is not a feature gate of Kueue {version.text}, and would stop it."
    if name not in ALL_GATES:
        is_surely_wrong = version.is_listed or nearest(name, ALL_GATES)
        return f"{fault} {did_you_mean(name, ALL_GATES, 'Remove it.')}" if is_surely_wrong else None
    first = next((later for later in version.later_releases() if later.knows(name)), None)
    if first is None:
        return f"{fault} Only earlier releases have it. Remove it."
    # A patch release can get a gate of a later minor without a word in its changelog.
    return f"{fault} Remove it, or raise kueue_chart_version to {first.text}. If it does exist, set {_ALLOW} to true."


def integration_faults(frameworks: Collection[str], gates: Mapping[str, bool], version: KueueVersion) -> Iterator[str]:
    """The integrations with which this version would not start, because their feature gate is off."""
    for kind, gate in GATE_OF_KIND.items():
        if KINDS[kind].framework in frameworks and not gates.get(gate, version.has_on_by_default(gate)):
            yield (
                f"kueue_integrations holds {kind}, with which Kueue {version.text} does not start while its feature "
                f"gate is off. Set {_GATES}.{gate} to true, or remove {kind}."
            )


def chart_value_faults(values: JSON, version: KueueVersion) -> Iterator[str]:
    """The values that only a later chart has. The chart has no schema, so Helm would take them in silence."""
    for name, as_older_charts in LATER_CHART_VALUES.items():
        if not version.takes(name) and dig(values, *name.split("."), default=as_older_charts) != as_older_charts:
            first = _first_to_take(name, version)
            yield (
                f"kueue_controller_values.{name} would be ignored by the chart {version.text}. "
                f"Remove it, or raise kueue_chart_version to {first.text}."
            )


def reserved_resource_faults(config: JSON, version: KueueVersion) -> Iterator[str]:
    def entries(key: str) -> list[object]:
        given = dig(config, "resources", key)
        return given if isinstance(given, list) else []

    uses_pods = {
        "transformations": any(dig(each, "outputs", "pods") is not None for each in entries("transformations")),
        "deviceClassMappings": any(dig(each, "name") == "pods" for each in entries("deviceClassMappings")),
    }
    for key, is_used in uses_pods.items():
        if is_used and version.has(Trait.RESERVES_PODS_RESOURCE):
            yield (
                f"kueue_controller_config.resources.{key} charges the resource 'pods', with which Kueue "
                f"{version.text} would not start. Choose another name, here and in the queues."
            )


def _first_to_take(chart_value: str, version: KueueVersion) -> KueueVersion:
    return next(later for later in version.later_releases() if later.takes(chart_value))
