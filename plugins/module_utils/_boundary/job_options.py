"""The options that say how a deployment names and labels its jobs."""

from __future__ import annotations

from .._base.objects import JSON
from .._hawk.job_names import Site
from .._records.names import DEFAULT_LABEL_DOMAIN, DEFAULT_NAMESPACE_PREFIX, JobLabels

NAMING_OPTIONS: JSON = {
    "namespace_prefix": {"type": "str", "default": DEFAULT_NAMESPACE_PREFIX},
    "label_domain": {"type": "str", "default": DEFAULT_LABEL_DOMAIN},
}
USER_OPTIONS: JSON = {"user_label": {"type": "str", "default": ""}}


def site_of(params: JSON, *, is_only_counted: bool = False) -> Site:
    further = {
        name: params[name] for name in ("app_name", "sandbox_cluster_role", "sandbox_admission") if name in params
    }
    labels = JobLabels(params["label_domain"])
    return Site(params["deployment"], params["namespace_prefix"], labels, is_only_counted=is_only_counted, **further)
