"""What a user asks for: one job, from a task's options and from a job file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from ..._base.checks import Check, as_boolean, boolean, did_you_mean, list_of, mapping_of, one_of, record, shown, text
from ..._base.documents import require_plain
from ..._base.errors import raise_faults
from ..._base.objects import JSON, dig, fingerprint
from ..._kueue.labels import is_kueue_key
from ..._kueue.pods.pod_spec import pod_spec_faults
from ..._records.names import PRIORITY_VALUES, created_by
from ..guard.rules import subject_faults
from ..job_names import job_id_faults, kueue_key_faults
from .own_objects import own_object_faults, read_own_objects

JOB_TYPES = ("eval-set", "human-eval", "scan")
VARIABLE_PREFIX = "kueue_job_"


@dataclass(frozen=True)
class Submission:
    """A request to run one job. Build it with `parse_submission`, which checks it."""

    id: str
    type: str
    subject: str
    template: JSON
    priority: str
    force: bool
    email: str
    human: str | None
    """The name on a human-eval's label."""
    resources: Sequence[JSON] = field(default=(), repr=False)

    @property
    def has_sandbox(self) -> bool:
        return self.type != "scan"

    @property
    def queue_keys(self) -> tuple[str, ...]:
        return ("runners", "sandboxes") if self.has_sandbox else ("runners",)

    @property
    def fingerprint(self) -> str:
        """A hash of the request, which is the same for a repeat, whether or not that one is forced."""
        asked = asdict(self) | {"force": None}
        # Stored releases hold this fingerprint, so a job without resources must keep the one that it has.
        return fingerprint({key: value for key, value in asked.items() if value or key != "resources"})

    @property
    def is_by_id(self) -> bool:
        """Whether it asks to resume a job as that was, and so has no type and no template."""
        return not self.template


def parse_submission(options: Mapping[str, object], job_file: JSON | None = None, origin: str = "") -> Submission:
    """Check a submission that is given as options and as a job file.

    Both sources use the names of FIELDS. A null or empty value counts as not given.
    """
    given: JSON = {name: value for name, value in options.items() if _is_given(value)}
    require_plain(given, "The job")
    path_of = {name: VARIABLE_PREFIX + name for name in FIELDS}
    faults = []
    for key, value in (job_file or {}).items():
        name = key.removeprefix(VARIABLE_PREFIX)
        if name not in FIELDS:
            advice = did_you_mean(name, FIELDS, f"A job file takes only {', '.join(FIELDS)}.")
            faults.append(f"{origin}: {shown(key)} is not known here. {advice}")
        elif _is_given(value) and given.setdefault(name, value) != value:
            faults.append(f"{origin}: {key} differs from {VARIABLE_PREFIX}{name}. Give it in one place only.")
        elif _is_given(value):
            path_of[name] = f"{origin}: {key}"
    is_by_id = given.keys() <= {"id", "subject", "priority", "force"}
    if "resources" in given:
        given["resources"] = read_own_objects(given["resources"])
    faults += [
        f"{path_of[name]} is missing. Set it, or put {name} in kueue_job_file."
        for name in ("id", "subject", *(() if is_by_id else ("type", "template")))
        if name not in given
    ]
    faults += [fault for name, value in given.items() for fault in FIELDS[name](value, path_of[name])]
    if "human" in given and given.get("type") in ("eval-set", "scan"):
        faults.append(f"{path_of['human']} is set, but the type is {given['type']}. Use human-eval, or remove it.")
    raise_faults(faults)

    human, job_type = created_by(given.get("human") or given["subject"]) or "unknown", given.get("type", "")
    return Submission(
        id=given["id"],
        type=job_type,
        subject=given["subject"],
        template={} if is_by_id else _as_template(given["template"]),
        priority=given.get("priority", "" if is_by_id else default_priority(job_type)),
        force=bool(as_boolean(given.get("force"))),
        email=given.get("email", "unknown"),
        human=human if job_type == "human-eval" else None,
        resources=given.get("resources", ()),
    )


def default_priority(job_type: str) -> str:
    return "low" if job_type == "scan" else "medium"


def _is_given(value: object) -> bool:
    return value not in (None, "", {}, [])


def _as_template(raw: JSON) -> JSON:
    """Return a Pod template. A bare pod spec is a template without metadata."""
    return raw if "spec" in raw else {"spec": raw}


def _id_faults(value: object, path: str) -> Iterator[str]:
    yield from job_id_faults(path, value) if isinstance(value, str) else text(value, path)


def _subject_faults(value: object, path: str) -> Iterator[str]:
    yield from subject_faults(path, value) if isinstance(value, str) else text(value, path)


_NAMED = record({"name": text}, required=("name",))
_METADATA = record(
    {"labels": mapping_of(text), "annotations": mapping_of(text), "creationTimestamp": text}, closed=True
)
_TEMPLATE = record({"metadata": _METADATA, "spec": pod_spec_faults}, required=("spec",), closed=True)
# The fields that the release reads or extends, beyond those that decide the charge.
_FIELDS_IN_USE = record(
    {
        "containers": list_of(
            record({"name": text, "image": text, "env": list_of(_NAMED)}, required=("name", "image"))
        ),
        "schedulingGates": list_of(_NAMED),
    }
)


def _template_faults(raw: object, path: str) -> Iterator[str]:
    if not isinstance(raw, dict) or "kind" in raw:
        found = f"a whole {shown(raw['kind'])}" if isinstance(raw, dict) else shown(raw)
        yield f"{path}: found {found}. Give a pod template: a mapping with spec and, if you like, metadata."
        return
    is_bare = "spec" not in raw
    spec, spec_path = (raw, path) if is_bare else (raw["spec"], f"{path}.spec")
    malformed = [*(pod_spec_faults if is_bare else _TEMPLATE)(raw, path)] or [*_FIELDS_IN_USE(spec, spec_path)]
    yield from malformed
    if malformed:
        return
    yield from kueue_key_faults(raw, path)
    for gate in dig(spec, "schedulingGates", default=()):
        if is_kueue_key(gate["name"]):
            yield f"{spec_path}.schedulingGates has {shown(gate['name'])}, which is Kueue's to set. Remove it."
    if spec.get("restartPolicy") not in (None, "Never"):
        yield f"{spec_path}.restartPolicy: found {shown(spec['restartPolicy'])}. The Job does the retrying; use Never."
    for key in ("serviceAccountName", "serviceAccount"):
        if spec.get(key):
            yield f"{spec_path}.{key}: each job gets a service account of its own. Remove it."


FIELDS: dict[str, Check] = {
    "id": _id_faults,
    "type": one_of(*JOB_TYPES),
    "subject": _subject_faults,
    "template": _template_faults,
    "priority": one_of(*PRIORITY_VALUES),
    "force": boolean,
    "email": text,
    "human": text,
    "resources": own_object_faults,
}
