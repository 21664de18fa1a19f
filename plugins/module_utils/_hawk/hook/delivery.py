"""Give a runner the hook: a ConfigMap with its code, which is mounted and put on Python's path."""

from __future__ import annotations

from ..._base.objects import JSON, dig, merged

HOOK = "gatehouse-hook"
_FOLDER = "/opt/gatehouse-kueue"
_PATH, _OWN_PATH = "PYTHONPATH", "GATEHOUSE_OWN_PYTHONPATH"


def with_hook(pod: JSON) -> JSON:
    """The pod spec with the hook in each container, ahead of a PYTHONPATH that the container has."""

    def hooked(container: JSON) -> JSON:
        variables = dig(container, "env", default=[])
        if all(each["name"] != _PATH for each in variables):
            variables = [*variables, {"name": _PATH}]
        mount = {"name": HOOK, "mountPath": _FOLDER, "readOnly": True}
        return container | {
            "env": [entry for each in variables for entry in (_extended(each) if each["name"] == _PATH else [each])],
            "volumeMounts": [*dig(container, "volumeMounts", default=()), mount],
        }

    volumes = [*dig(pod, "volumes", default=()), {"name": HOOK, "configMap": {"name": HOOK}}]
    return pod | {"volumes": volumes, "containers": [*map(hooked, pod["containers"])]}


def without_hook(pod: JSON) -> JSON:
    """Return the pod spec as it was before `with_hook`."""

    def others(holder: JSON, key: str) -> list[JSON] | None:
        return [each for each in holder[key] if each["name"] != HOOK] or None

    def unhooked(container: JSON) -> JSON:
        variables = {each["name"]: each for each in container["env"]}
        own = variables[_PATH]["value"].removeprefix(_FOLDER).removeprefix(":")
        restored = variables.pop(_OWN_PATH, {"value": own} if own else None)
        variables[_PATH] = restored and restored | {"name": _PATH}
        return merged(
            container, {"env": [*filter(None, variables.values())], "volumeMounts": others(container, "volumeMounts")}
        )

    if not has_hook(pod):
        return pod
    return merged(pod, {"volumes": others(pod, "volumes"), "containers": [*map(unhooked, pod["containers"])]})


def has_hook(pod: JSON) -> bool:
    return any(volume.get("name") == HOOK for volume in dig(pod, "volumes", default=()))


def _extended(path: JSON) -> list[JSON]:
    if path.get("valueFrom"):
        return [path | {"name": _OWN_PATH}, {"name": _PATH, "value": f"{_FOLDER}:$({_OWN_PATH})"}]
    return [{"name": _PATH, "value": ":".join(filter(None, [_FOLDER, path.get("value")]))}]
