"""Import what a task needs in ansible-playbook itself, so that every worker inherits it.

Ansible loads a task's action plugin before it forks a worker for each host. What is imported only later is compiled and
run again for each task and host.
"""

from __future__ import annotations

import importlib
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import ModuleType

from ..module_utils._base.errors import GatehouseError
from ..module_utils._base.libraries import kube_config


def preload_module(name: str) -> ModuleType:
    """Import one of the collection's modules, and the libraries with which it reaches a cluster."""
    _preload_client()
    return importlib.import_module(f"..modules.{name}", __package__)


def preload_library(name: str) -> None:
    """Import a library that a module imports only on first use. If it is missing, that use deals with it."""
    with suppress(ImportError):
        importlib.import_module(name)


@cache
def _preload_client() -> None:
    # If the kubernetes package is missing, the first task that needs it says so.
    with suppress(GatehouseError), _forgetting_six():
        kube_config()
    # OpenSSL sets itself up for the first context, which each worker would otherwise wait for.
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@contextmanager
def _forgetting_six() -> Iterator[None]:
    """Take out the import hook of six, which the kubernetes package imports, unless it was there before.

    six leaves sys.modules together with its hook, so code that imports it later loads it anew, as six allows.
    """
    before = list(sys.meta_path)
    try:
        yield
    finally:
        for finder in [each for each in sys.meta_path if each not in before]:
            owner = type(finder).__module__
            if owner.rpartition(".")[2] == "six":
                sys.meta_path.remove(finder)
                for name in [each for each in sys.modules if each == owner or each.startswith(f"{owner}.")]:
                    del sys.modules[name]
