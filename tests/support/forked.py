"""Run a module in a process that is forked with its libraries already loaded. Loading them is most of a call's cost."""

import importlib
import io
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from pathlib import Path

from ansible.module_utils.testing import patch_module_args

_PACKAGE = "ansible_collections.gatehouse.kueue.plugins.modules"
_MODULES = [f"{_PACKAGE}.{path.stem}" for path in (Path(__file__).parents[2] / "plugins/modules").glob("*[a-z].py")]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "kubernetes.config", "cryptography.x509", "pytest", *_MODULES])


def module_result(module, arguments, env, folder):
    """Each call has a new process. An exception that escapes the module is raised here."""
    with ProcessPoolExecutor(1, _CONTEXT) as process:
        return json.loads(process.submit(_output, module, json.dumps(arguments), dict(env), folder).result())


def start_module(module, arguments, env, folder):
    """The process of a call that is to be killed. Its result is dropped."""
    process = _CONTEXT.Process(target=_output, args=(module, json.dumps(arguments), dict(env), folder))
    process.start()
    return process


def fresh_module_result(module, arguments, env, folder):
    """For a test of what a module imports."""
    given = json.dumps({"ANSIBLE_MODULE_ARGS": arguments})
    command = [sys.executable, "-m", f"{_PACKAGE}.{module}"]
    return json.loads(subprocess.run(command, input=given, env=env, cwd=folder, capture_output=True, text=True).stdout)


def _output(module, arguments, env, folder):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    tempfile.tempdir = str(folder)  # A forked process skips the exit handlers that remove temporary files.
    with patch_module_args(json.loads(arguments)), redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
        importlib.import_module(f"{_PACKAGE}.{module}").main()
    return output.getvalue()
