"""The version of each tool that is not in requirements.txt."""

import os

KUBERNETES = "1.34.3"
HELM = os.environ.get("KUEUE_LAB_HELM") or "4.2.0"
GO = "1.26.3"

KUEUE = (os.environ.get("KUEUE_LAB_VERSION") or "0.17.8").removeprefix("v")
CONTROLLER_TOOLS = "0.20.1"
ETCD = "3.6.17"
KWOK = "0.8.0"

VALKEY = "9.1.0"
PROMETHEUS = "2.34.0"
PYQT_WEBENGINE = "5.15.11"
MOTO = ("moto==5.2.5", "flask==3.1.3", "flask-cors==6.0.5")

ANSIBLE_PACKAGE = "14.5.0"  # Holds kubernetes.core 6.6.0 and amazon.aws.
INSPECT_K8S_SANDBOX = "0.14.0"
