"""The commands behind `python3 -m lab`."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lab import CHECKOUT, LabError
from lab.cluster import Lab
from lab.environment import tool_environment
from lab.node.namespaces import why_no_real_node
from lab.setup import conda, go, python, versions
from lab.setup.cache import report
from lab.setup.manifests import integration_crds
from lab.setup.toolchain import NodeToolchain, Toolchain

STATE_DIR = CHECKOUT / ".lab"


def up() -> None:
    """Start a bare cluster that outlives this command, unless it runs already."""
    Lab(STATE_DIR, detached=True).up()
    report(f"the cluster is up; to use it, run: . {STATE_DIR.name}/env")


def down() -> None:
    """Stop the cluster and erase it."""
    Lab(STATE_DIR).down()
    shutil.rmtree(STATE_DIR)
    report("the cluster is down")


def setup() -> None:
    """Download and build every tool that is missing."""
    test_tools: list[Callable[[], object]] = [tool_environment, conda.valkey, conda.prometheus, conda.chromium]
    test_tools += [conda.openssh, python.moto, python.publishing_tools, python.awx_tools, python.pproxy]
    for stack in (versions.OLDEST, versions.NEWEST):
        test_tools += [partial(conda.helm, stack.helm), partial(python.user_environment, stack)]
    # The downloads for the tests take turns with each other, while the cluster's programs are built.
    with ThreadPoolExecutor(1) as pool:
        downloads = [pool.submit(tool) for tool in test_tools]
        Toolchain.set_up()
        integration_crds()
        go.kuberay()
        go.jobset()
        if not why_no_real_node():
            NodeToolchain.set_up()
    for download in downloads:
        download.result()


def run(program: str, arguments: list[str]) -> None:
    """Run a command with the pinned tools and this collection within reach."""
    environment = os.environ | tool_environment()
    if program == "antsibull-docs":
        program = str(python.publishing_tools() / program)
    try:
        os.execvpe(program, [program, *arguments], environment)
    except OSError as error:
        raise LabError(f"cannot run {program}: {error.strerror}") from error


def main() -> None:
    """Run the command that the arguments name."""
    parser = argparse.ArgumentParser(prog="python3 -m lab")
    commands = parser.add_subparsers(required=True)
    for command in (up, down, setup, run):
        commands.add_parser(command.__name__, help=command.__doc__).set_defaults(command=command)
    commands.choices["run"].add_argument("program")
    commands.choices["run"].add_argument("arguments", nargs=argparse.REMAINDER)
    options = vars(parser.parse_args())
    try:
        options.pop("command")(**options)
    except LabError as error:
        sys.exit(f"lab: {error}")


if __name__ == "__main__":
    main()
