"""The janitor as its CronJob runs it, without Ansible. The one argument is its settings, as JSON."""

from __future__ import annotations

import json
import sys

from ..._base.errors import GatehouseError
from ..._hawk.ending.delete import Removal
from ..._hawk.job_names import Site
from ..._kube import Cluster, Writer
from ..._kube.kubeconfig import OWN_SERVICE_ACCOUNT
from ..._records.names import JobLabels
from .janitor import tidy
from .report import janitor_lines


def main() -> None:
    settings, failure = json.loads(sys.argv[1]), None
    site = Site(settings["deployment"], settings["namespace_prefix"], JobLabels(settings["label_domain"]))
    try:
        removal = Removal(Writer(Cluster(OWN_SERVICE_ACCOUNT), check_mode=False), site, settings["timeout"], _say)
        result = tidy(removal, settings["grace_seconds"], frees_sandboxes=True)
    except GatehouseError as error:
        result, failure = error.details, str(error)
    _say("\n".join(janitor_lines(result | {"check_mode": False, "failure": failure}, site.deployment)))
    raise SystemExit(0 if failure is None else 1)


def _say(text: str) -> None:
    sys.stdout.write(f"{text}\n")
