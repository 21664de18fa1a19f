"""What the budgets playbook must leave to a rollout."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._base.objects import JSON, merged
from ..._base.resources import Key
from ..._changes.queues.layout import Layout
from ..._kueue.cluster_queue import ClusterQueue, groups_from_json
from ..._records.applied_budget import last_applied, sharing_spec
from ..._records.applied_manifest import applied_manifest
from ..._records.records import PublishedQueues


def changes_beyond_quotas(
    layout: Layout, published: PublishedQueues, found: Mapping[Key, JSON | None]
) -> Iterator[str]:
    """What the inventory asks for now and did not ask for at the last run. Drift in the cluster is not among it."""
    yield from (f"{name} would go" for name in layout.retired)
    for name, wanted in layout.wanted.items():
        if name not in published.role_of_queue:
            yield f"{name} is new"
            continue
        live = ClusterQueue.from_json(layout.live[name])
        before = last_applied(layout.live[name]) or live
        yield from (f"{name} would gain the flavor {each}" for each in wanted.budgets if each not in before.budgets)
        yield from (f"{name} would lose the flavor {each}" for each in before.budgets if each not in wanted.budgets)
        was, present, asked = map(sharing_spec, (before, live, wanted))
        for field in sorted(was.keys() | asked.keys()):
            if asked.get(field) not in (was.get(field), present.get(field)):
                yield f"the {field} of {name} would change"
    for key, manifest in layout.manifests.items():
        applied = applied_manifest(found[key])
        if applied is None or _without_amounts(applied) != _without_amounts(manifest):
            yield f"{key} {'would change' if applied else 'is new'}"


def _without_amounts(manifest: JSON) -> JSON:
    flavors = [[quota.flavor.name for quota in group] for group in groups_from_json(manifest)]
    return merged(manifest, {"spec": {"resourceGroups": flavors}})
