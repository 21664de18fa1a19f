"""Survey a cluster, and write the draft."""

from __future__ import annotations

from pathlib import Path

from ..._base import remedies
from ..._base.errors import Refused
from ..._base.files import replace_file
from ..._base.objects import JSON
from ..._base.private import Private
from ..._inventory.declared import budgets_result
from ..._kube import Change, Cluster, Writer
from .reads import read_cluster
from .rules.commented import Noted
from .rules.draft import Draft


def survey(writer: Writer, deployment: str, path: Path, *, overwrite: bool, node_autoscaler: bool) -> JSON:
    seen = read_cluster(writer.cluster, deployment, node_autoscaler=node_autoscaler)
    draft = Draft.of(seen, deployment, _target_variables(writer.cluster), node_autoscaler=node_autoscaler)
    report = {
        "cluster": str(writer.cluster.target),
        "cluster_id": writer.cluster.identity,
        "path": str(path),
        "found": draft.found,
        **budgets_result(draft.declared.all_queues),
        "namespaces": draft.variables["namespaces"],
        "shapes": {name: len(shapes) for name, shapes in draft.variables["shapes"].items()},
        "admission_enabled": draft.variables.get("admission_enabled", False),
        "broken_promises": draft.variables.get("acknowledge_broken_promises", []),
        "left_out": draft.left_out,
        "cautions": draft.cautions,
        "command": remedies.playbook("plan", deployment, "-e", f"@{path}"),
    }
    present = _present_text(path)
    if present != draft.text:
        if present is not None and not overwrite:
            raise Refused(
                f"{path} exists, and differs from the new draft. It is left as it is. Give another kueue_survey_path, "
                "or replace it with -e kueue_survey_overwrite=true"
            )
        if not writer.check_mode:
            replace_file(path, draft.text)
        before = None if present is None else {"text": Private(present)}  # Its user may have added secrets.
        writer.changes.append(Change(f"file {path}", before, {"text": draft.text}))
    return report | {"written": present == draft.text or not writer.check_mode}


def _target_variables(cluster: Cluster) -> dict[str, Noted]:
    """The variables that bind the drafted host to the surveyed cluster."""
    context = Noted(cluster.target.context, "The context that was surveyed.")
    identity = Noted(cluster.identity, "The UID of that cluster's kube-system. Any other cluster is refused.")
    return ({"context": context} if cluster.target.context else {}) | {"cluster_id": identity}


def _present_text(path: Path) -> str | None:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}. Give another kueue_survey_path.") from None
