"""Other releases of the lab's chart. The controller stays the same binary."""

import shutil

import yaml


def chart_copy(cluster, name, *, minor=0, patch=0, widget_versions=None):
    """The variables for a copy whose version is so much further. It may bring a CRD, stored in its last version."""
    folder = cluster.folder / name
    shutil.copytree(cluster.env["KUEUE_LAB_CHART_REF"], folder)
    chart = yaml.safe_load((folder / "Chart.yaml").read_text())
    _, old_minor, old_patch = map(int, chart["version"].split("."))
    version = f"0.{old_minor + minor}.{old_patch + patch}"
    (folder / "Chart.yaml").write_text(yaml.safe_dump(chart | {"version": version, "appVersion": f"v{version}"}))
    if widget_versions:
        (folder / "templates" / "widgets.yaml").write_text(yaml.safe_dump(_widget_crd(widget_versions)))
    return {"kueue_chart_ref": str(folder), "kueue_chart_version": version}


def _widget_crd(versions):
    schema = {"openAPIV3Schema": {"type": "object"}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.org"},
        "spec": {
            "group": "example.org",
            "scope": "Cluster",
            "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [
                {"name": name, "served": True, "storage": name == versions[-1], "schema": schema} for name in versions
            ],
        },
    }
