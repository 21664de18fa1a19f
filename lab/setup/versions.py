"""The version of each tool that is not in requirements.txt."""

import os
from typing import NamedTuple

KUBERNETES = "1.34.3"
HELM = os.environ.get("KUEUE_LAB_HELM") or "4.2.0"
ANSIBLE_CORE = os.environ.get("KUEUE_LAB_ANSIBLE", "").removesuffix(".x")  # Empty means the pinned one.
GO = "1.26.3"

KUEUE = (os.environ.get("KUEUE_LAB_VERSION") or "0.17.8").removeprefix("v")
CONTROLLER_TOOLS = "0.20.1"
ETCD = "3.6.17"
KWOK = "0.8.0"
KUBERAY = "1.6.2"
JOBSET = "0.11.1"

VALKEY = "9.1.0"
PROMETHEUS = "2.34.0"
PYQT_WEBENGINE = "5.15.11"
OPENSSH = "10.5p1"
PUBLISHING_TOOLS = ("antsibull-docs==2.28.0", "galaxy-importer==0.4.44")
AWX_TOOLS = ("ansible-builder==3.2.0", "ansible-runner==2.4.3", "bindep==2.14.0")
PPROXY = "2.7.9"
MOTO = ("moto==5.2.5", "flask==3.1.3", "flask-cors==6.0.5")

ANSIBLE_PACKAGE = "14.5.0"  # Holds kubernetes.core 6.6.0 and amazon.aws.
INSPECT_K8S_SANDBOX = "0.14.0"

# The real node and its images
CONTAINERD = "1.7.32"  # Version 2 cannot do without cgroups, which the node may not create.
RUNC = "1.4.1"
CNI_PLUGINS = "1.3.0"
COREDNS = "1.8.4"
BASH = "5.2"
COREUTILS = "9.5"
LIBSTDCXX = "15.2.0"
INSPECT_AI = "0.3.298"


class Stack(NamedTuple):
    """What a user has installed."""

    name: str
    python: str
    helm: str
    pins: tuple[str, ...]


# The two ends of what meta/runtime.yml and meta/ee-requirements.txt allow.
OLDEST = Stack(
    name="oldest",
    python="3.11",
    helm="3.14.4",
    pins=(
        *("ansible-core==2.19.0", "kubernetes==29.0.0", "urllib3==1.26.5", "PyYAML==6.0"),
        *("jmespath==1.0.0", "valkey==6.0.0", "PySocks==1.7.1"),
    ),
)
NEWEST = Stack(
    name="newest",
    python="3.13",
    helm="4.2.0",
    pins=(
        *("ansible-core==2.22.0", "kubernetes==37.0.3", "urllib3==2.8.1", "PyYAML==6.0.5"),
        *("jmespath==1.1.0", "valkey==6.2.0", "PySocks==1.7.1"),
    ),
)
