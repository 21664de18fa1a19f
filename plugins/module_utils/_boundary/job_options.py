"""The options that say how a deployment names and labels its jobs."""

from __future__ import annotations

from .._base.objects import JSON
from .._platform.job_names import Site
from .._site.names import DEFAULT_LABEL_DOMAIN, DEFAULT_NAMESPACE_PREFIX, JobLabels

NAMING_OPTIONS: JSON = {
    "namespace_prefix": {"type": "str", "default": DEFAULT_NAMESPACE_PREFIX},
    "label_domain": {"type": "str", "default": DEFAULT_LABEL_DOMAIN},
}


def site_of(params: JSON) -> Site:
    return Site(params["deployment"], params["namespace_prefix"], JobLabels(params["label_domain"]))
