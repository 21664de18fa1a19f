"""Give a runner the hook: a ConfigMap with its code, which is mounted and put on Python's path.

A PYTHONPATH in a Pod's spec hides the one that the image or `envFrom` sets, and Kubernetes cannot extend an image's.
So an init container of the same image writes that value to a file, from which the hook puts it back.
"""

from __future__ import annotations

from ..._base.objects import JSON, dig, merged
from .sitecustomize import HIDDEN_PATH_FILE_VARIABLE

HOOK = "gatehouse-hook"
_FOLDER = "/opt/gatehouse-kueue"
_PATH, _OWN_PATH = "PYTHONPATH", "GATEHOUSE_OWN_PYTHONPATH"
_HIDDEN_PATHS = {"name": f"{HOOK}-paths", "mountPath": f"{_FOLDER}-paths"}
# An init container with the runner's own resources changes neither the Pod's charge nor its quality of service.
_AS_THE_RUNNER = ("image", "imagePullPolicy", "envFrom", "resources", "securityContext")


def with_hook(pod: JSON) -> JSON:
    """The pod spec with the hook in each container of the runner's image, ahead of the container's own PYTHONPATH."""
    containers, readers = [], []
    for number, container in enumerate(pod["containers"]):
        if container["image"] != pod["containers"][0]["image"]:
            containers.append(container)
        elif any(each["name"] == _PATH for each in dig(container, "env", default=())):
            containers.append(_hooked(container))
        else:
            file = f"{_HIDDEN_PATHS['mountPath']}/{number}"
            readers.append(_path_reader(container, f"{HOOK}-{number}", file))
            containers.append(_with_hidden_path(container, file))
    hooked = _extended_lists(pod, volumes=[{"name": HOOK, "configMap": {"name": HOOK}}]) | {"containers": containers}
    if not readers:
        return hooked
    # They come first, since one that runs beside a sidecar is charged on top of that.
    hooked["initContainers"] = [*readers, *dig(pod, "initContainers", default=())]
    return _extended_lists(hooked, volumes=[{"name": _HIDDEN_PATHS["name"], "emptyDir": {}}])


def without_hook(pod: JSON) -> JSON:
    """Return the pod spec as it was before `with_hook`."""

    def others(holder: JSON, key: str) -> list[JSON] | None:
        return [each for each in dig(holder, key, default=()) if not each["name"].startswith(HOOK)] or None

    def unhooked(container: JSON) -> JSON:
        if all(each["name"] != HOOK for each in dig(container, "volumeMounts", default=())):
            return container
        variables = {each["name"]: each for each in container["env"]}
        variables.pop(HIDDEN_PATH_FILE_VARIABLE, None)
        own = variables[_PATH]["value"].removeprefix(_FOLDER).removeprefix(":")
        restored = variables.pop(_OWN_PATH, {"value": own} if own else None)
        variables[_PATH] = restored and restored | {"name": _PATH}
        return merged(
            container, {"env": [*filter(None, variables.values())], "volumeMounts": others(container, "volumeMounts")}
        )

    if not has_hook(pod):
        return pod
    parts = {key: others(pod, key) for key in ("volumes", "initContainers")}
    return merged(pod, parts | {"containers": [*map(unhooked, pod["containers"])]})


def has_hook(pod: JSON) -> bool:
    return any(volume.get("name") == HOOK for volume in dig(pod, "volumes", default=()))


def _hooked(container: JSON) -> JSON:
    """Hook a container whose PYTHONPATH is in its spec."""
    variables = [entry for each in container["env"] for entry in (_extended(each) if each["name"] == _PATH else [each])]
    return _mounting_hook(container | {"env": variables})


def _with_hidden_path(container: JSON, file: str) -> JSON:
    """Hook a container whose own PYTHONPATH will be in that file."""
    variables = [{"name": _PATH, "value": _FOLDER}, {"name": HIDDEN_PATH_FILE_VARIABLE, "value": file}]
    return _extended_lists(_mounting_hook(container), env=variables, volumeMounts=[_HIDDEN_PATHS | {"readOnly": True}])


def _path_reader(container: JSON, name: str, file: str) -> JSON:
    return {key: container[key] for key in _AS_THE_RUNNER if key in container} | {
        "name": name,
        "command": ["/bin/sh", "-c", f'printf %s "${_PATH}" > {file}'],
        "volumeMounts": [_HIDDEN_PATHS],
    }


def _mounting_hook(container: JSON) -> JSON:
    return _extended_lists(container, volumeMounts=[{"name": HOOK, "mountPath": _FOLDER, "readOnly": True}])


def _extended_lists(holder: JSON, **more: list[JSON]) -> JSON:
    return holder | {key: [*dig(holder, key, default=()), *added] for key, added in more.items()}


def _extended(path: JSON) -> list[JSON]:
    """Put the hook's folder ahead of a PYTHONPATH. One that is empty or comes from elsewhere is kept beside it."""
    if path.get("value"):
        return [{"name": _PATH, "value": f"{_FOLDER}:{path['value']}"}]
    value = f"{_FOLDER}:$({_OWN_PATH})" if path.get("valueFrom") else _FOLDER
    return [path | {"name": _OWN_PATH}, {"name": _PATH, "value": value}]
