"""Manifests that controller-gen derives from the Go packages of Kueue and of the projects it integrates with."""

import json
from pathlib import Path

import yaml

from lab.setup import go, versions
from lab.setup.cache import cached

# Descriptions are five sixths of a CRD's size, which every Helm command would have to carry.
CRD_GENERATOR = "crd:generateEmbeddedObjectMeta=true,maxDescLen=0"
KUEUE_API_PACKAGES = "sigs.k8s.io/kueue/apis/kueue/..."
KUEUE_CONTROLLER_PACKAGES = [
    f"sigs.k8s.io/kueue/pkg/{package}/..." for package in ("controller", "webhooks", "util/cert", "visibility")
]
INTEGRATION_API_PACKAGES = [
    "k8s.io/autoscaler/cluster-autoscaler/apis/provisioningrequest/autoscaling.x-k8s.io/...",
    "github.com/ray-project/kuberay/ray-operator/apis/ray/v1",
    "sigs.k8s.io/jobset/api/jobset/v1alpha2",
    "github.com/kubeflow/trainer/v2/pkg/apis/trainer/v1alpha1",
]


def kueue_manifests() -> Path:
    """Return a folder with one JSON file for each of Kueue's CRDs, its role and its webhook configurations."""

    def generate(folder: Path) -> None:
        _generate(folder, [CRD_GENERATOR], [KUEUE_API_PACKAGES])
        _generate(folder, ["rbac:roleName=manager-role", "webhook"], KUEUE_CONTROLLER_PACKAGES)

    return cached(f"kueue-{versions.KUEUE}-manifests", generate)


def integration_crds() -> Path:
    """Return a folder with the CRDs of ProvisioningRequest, Ray, JobSet and TrainJob, as `<plural>.<group>.json`."""
    name = f"kueue-{versions.KUEUE}-integration-crds"
    generators = [f"{CRD_GENERATOR},allowDangerousTypes=true"]
    return cached(name, lambda folder: _generate(folder, generators, INTEGRATION_API_PACKAGES))


def _generate(folder: Path, generators: list[str], packages: list[str]) -> None:
    output = go.controller_gen(*generators, *(f"paths={package}" for package in packages))
    for manifest in yaml.safe_load_all(output):
        (folder / f"{manifest['metadata']['name']}.json").write_text(json.dumps(manifest))
