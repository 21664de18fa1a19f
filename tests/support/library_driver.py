"""Runs in a runner's Python: install sandboxes through inspect-k8s-sandbox, as each line of standard input asks."""

import asyncio
import json
import sys
import time
from pathlib import Path

from k8s_sandbox._helm import Release, StaticValuesSource


async def sandbox(values, chart=None, remove=False):
    release = Release("task", chart and Path(chart), StaticValuesSource(Path(values)), None)
    started = time.monotonic()
    try:
        await release.install()
    except Exception as error:
        return {"error": str(error)}
    seconds = time.monotonic() - started
    if remove:
        await release.uninstall(quiet=True)
    return {"name": release.release_name, "seconds": seconds}


async def main():
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await asyncio.gather(*(sandbox(**each) for each in json.loads(line)))), flush=True)


asyncio.run(main())
