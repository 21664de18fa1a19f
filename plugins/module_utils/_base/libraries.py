"""Third-party packages, imported on first use: each task is a new process, and not every task needs them."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from .errors import GatehouseError


def yaml() -> Any:
    return _library("yaml", "PyYAML")


def safe_loader() -> Any:
    """The one in C is ten times as fast. Not every build of PyYAML has it."""
    return getattr(yaml(), "CSafeLoader", yaml().SafeLoader)


def kubernetes(submodule: str) -> Any:
    return _library(f"kubernetes.{submodule}", "kubernetes")


def kube_config() -> Any:
    """The package's module that loads kubeconfigs."""
    return kubernetes("config.kube_config")


def certifi() -> Any:
    return _library("certifi", "kubernetes")


def urllib3() -> Any:
    return _library("urllib3", "urllib3")


def socks_support() -> Any:
    _library("socks", "PySocks", "for a SOCKS proxy")
    return _library("urllib3.contrib.socks", "urllib3")


def jmespath() -> Any:
    return _library("jmespath", "jmespath")


def valkey() -> Any:
    return _library("valkey", "valkey")


def boto3() -> Any:
    return _library("boto3", "boto3")


def botocore(submodule: str) -> Any:
    return _library(f"botocore.{submodule}", "boto3")


def _library(module: str, package: str, purpose: str = "") -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        wanted = f"{module} {purpose}".strip()
        raise GatehouseError(
            f"{sys.executable} cannot import {wanted} ({error}). Run '{sys.executable} -m pip install {package}', "
            "or set ansible_python_interpreter to a Python that has it."
        ) from None
