"""Keeps the garbage collector aware of every kind.

It looks for new kinds only every 30 seconds, and no flag changes that. Until it does, the Workload of a deleted Job
stays. A new process looks at once, so the collector is restarted when the set of kinds has changed.
"""

import time

from lab.supervisor.control_plane import ControlPlane


def keep_garbage_collector_current(control_plane: ControlPlane) -> None:
    """Run the garbage collector for ever."""
    collector, known, previous = None, "", ""
    while True:
        time.sleep(1)
        current = control_plane.api.discovery_version()
        settled = current == previous  # A chart brings many CRDs, which deserve one start.
        if settled and current != known:
            if collector:
                collector.kill()
                collector.wait()
            collector = control_plane.start_garbage_collector()
            known = current
        previous = current
