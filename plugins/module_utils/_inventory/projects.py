"""The name of a project's LocalQueue: its override, or else the template."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._base.checks import list_of, mapping_of, shown, text
from .._base.errors import InvalidInput, collecting, raise_faults
from .._base.names import is_dns_name, is_label_value, name_faults
from .._kueue.labels import DEFAULT_LOCAL_QUEUE
from .settings import PREFIX, AdmissionSettings, ProjectSettings

DEFAULT_TEMPLATE = "ma-{project}"
MOST_PROJECTS = 10_000

_PLACEHOLDER = "{project}"
_QUEUE_RULE = "up to 63 lower-case letters, digits, and inner hyphens and dots"


class ProjectQueue(NamedTuple):
    """The LocalQueue of one project in a shared namespace."""

    namespace: str
    project: str
    name: str


class InputNames(NamedTuple):
    """What messages call the three inputs, which are options of a module or variables of a role."""

    projects: str = "projects"
    template: str = "template"
    overrides: str = "overrides"


@dataclass(frozen=True)
class QueueNaming:
    """The rule that names each project's LocalQueue. Making one checks the template and the overrides."""

    template: str = DEFAULT_TEMPLATE
    overrides: Mapping[str, str] = field(default_factory=dict)
    inputs: InputNames = field(default_factory=InputNames)

    def __post_init__(self) -> None:
        raise_faults(self._template_faults(), mapping_of(_queue_name_faults)(self.overrides, self.inputs.overrides))

    def queue_of(self, namespace: str, project: str | None) -> ProjectQueue:
        """Name the LocalQueue of a project. Without a project, the namespace is the project."""
        raise_faults(name_faults("namespace", namespace), project_faults(project, "project") if project else ())
        project = project or namespace
        name = self.overrides.get(project) or self.template.replace(_PLACEHOLDER, project)
        if not _is_queue_name(name):
            raise InvalidInput(
                f"The project {project!r} would get the queue {name!r}, and a queue's name is {_QUEUE_RULE}. "
                f"Give it one in {self.inputs.overrides}."
            )
        return ProjectQueue(namespace, project, name)

    def queues_of(self, projects: Any) -> list[ProjectQueue]:
        """Name the LocalQueue of every project, from a mapping of shared namespaces to their lists of projects."""
        raise_faults(mapping_of(list_of(project_faults))(projects, self.inputs.projects))
        if (count := sum(map(len, projects.values()))) > MOST_PROJECTS:
            raise InvalidInput(f"{self.inputs.projects} has {count} projects. Give at most {MOST_PROJECTS} at once.")
        raise_faults(*(name_faults(f"A namespace in {self.inputs.projects}", namespace) for namespace in projects))
        faults: list[str] = []
        queues = set()
        for namespace, names in projects.items():
            for project in names:
                with collecting(faults):
                    queues.add(self.queue_of(namespace, project))
        faults += [
            f"The project {queue.project!r} would get the queue {DEFAULT_LOCAL_QUEUE!r}, which also takes all work "
            f"that names no queue. Give it another in {self.inputs.overrides}."
            for queue in queues
            if queue.name == DEFAULT_LOCAL_QUEUE
        ]
        raise_faults(dict.fromkeys(faults))
        return sorted(queues)

    def _template_faults(self) -> Iterator[str]:
        if _PLACEHOLDER not in self.template or not _is_queue_name(self.template.replace(_PLACEHOLDER, "p")):
            yield (
                f"{self.inputs.template} is {shown(self.template)}. Use {_PLACEHOLDER}, in single braces, within "
                f"{_QUEUE_RULE}, such as {DEFAULT_TEMPLATE!r}."
            )


def project_faults(project: object, path: str) -> Iterator[str]:
    if not isinstance(project, str):
        yield from text(project, path)
    elif not is_label_value(project):
        yield f"{path} is {shown(project)}. Use up to 63 letters, digits, and inner hyphens, dots and underscores."


def queues_of_settings(settings: ProjectSettings, prefix: str = "") -> list[ProjectQueue]:
    """The queue of each project. `prefix` goes before the settings' names in messages."""
    names = InputNames(f"{prefix}projects", f"{prefix}project_queue_template", f"{prefix}project_queue_overrides")
    naming = QueueNaming(settings.project_queue_template, settings.project_queue_overrides, names)
    return naming.queues_of(settings.projects)


def wanted_queues(settings: ProjectSettings) -> set[tuple[str, str]]:
    """The namespace and name of each LocalQueue. Projects can share one."""
    return places_of(queues_of_settings(settings))


def places_of(queues: Iterable[ProjectQueue]) -> set[tuple[str, str]]:
    return {(queue.namespace, queue.name) for queue in queues}


def project_settings_faults(settings: AdmissionSettings) -> list[str]:
    standing = [entry.get("name") for entry in settings.namespaces]
    faults = [
        f"kueue_projects names the namespace {shown(namespace)}, which is not in kueue_namespaces. "
        "Add it there, with the role of the queue that its projects share."
        for namespace in settings.projects
        if namespace not in standing
    ]
    with collecting(faults):
        queues_of_settings(settings, PREFIX)
    return faults


def _is_queue_name(name: str) -> bool:
    """Say whether a LocalQueue can have this name. Work names its queue in a label, so it must be a label value."""
    return is_label_value(name) and is_dns_name(name)


def _queue_name_faults(name: object, path: str) -> Iterator[str]:
    if not isinstance(name, str):
        yield from text(name, path)
    elif not _is_queue_name(name):
        yield f"{path} is {shown(name)}. Use {_QUEUE_RULE}."
