"""Other releases of the lab's chart. The controller stays the same binary."""

import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

VISIBILITY_APIS = ("v1beta1.visibility.kueue.x-k8s.io", "v1beta2.visibility.kueue.x-k8s.io")


def chart_copy(cluster, name, *, minor=0, patch=0, version=None, source=None, widget_versions=None):
    """The variables for a copy with that version, or one so much further.

    It may bring a CRD, stored in its last version.
    """
    folder = cluster.folder / name
    shutil.copytree(source or cluster.env["KUEUE_LAB_CHART_REF"], folder)
    chart = yaml.safe_load((folder / "Chart.yaml").read_text())
    _, old_minor, old_patch = map(int, chart["version"].split("."))
    version = version or f"0.{old_minor + minor}.{old_patch + patch}"
    (folder / "Chart.yaml").write_text(yaml.safe_dump(chart | {"version": version, "appVersion": f"v{version}"}))
    if widget_versions:
        (folder / "templates" / "widgets.yaml").write_text(yaml.safe_dump(_widget_crd(widget_versions)))
    return {"kueue_chart_ref": str(folder), "kueue_chart_version": version}


def drop_v1beta1(cluster, chart_ref):
    """Take v1beta1 out of a copy's CRDs, as Kueue 0.20 does."""
    rendered = cluster.helm("template", "kueue", chart_ref, "--namespace", "kueue-system")
    documents = filter(None, yaml.load_all(rendered, yaml.CSafeLoader))
    crds = [each for each in documents if each["kind"] == "CustomResourceDefinition"]
    for crd in crds:
        crd["spec"]["versions"] = [each for each in crd["spec"]["versions"] if each["name"] != "v1beta1"]
    templates = Path(chart_ref, "templates")
    shutil.rmtree(templates / "crd", ignore_errors=True)  # Where Kueue's own chart has them.
    Path(chart_ref, "crds.yaml").write_text(yaml.dump_all(crds, Dumper=yaml.CSafeDumper))
    (templates / "crds.yaml").write_text('{{ .Files.Get "crds.yaml" }}')


@contextmanager
def served(folder):
    """The address at which Helm can download the folder's files."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def delete_visibility_api(kubectl):
    """Delete the APIServices of a chart that Helm installed by hand. Only the real node can serve them."""
    kubectl("delete", "apiservice", *VISIBILITY_APIS, "--ignore-not-found")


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
