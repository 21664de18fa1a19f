"""Kill a module at one of its writes."""

from .api_proxy import ApiProxy
from .forked import start_module

WRITE = "^(?!GET)(?!.*(dryRun|accessreviews|/leases))"


def killed_at(cluster, last, module, /, **arguments):
    """Run a module, and kill it once a request has taken effect. Returns whether it came that far.

    `last` is a pattern for that request, or a function that is asked before each write whether this is the one.
    """

    def choose():
        if last():
            proxy.last = WRITE

    options = {"before": (WRITE, choose)} if callable(last) else {"last": last}
    with ApiProxy(cluster.lab.kubeconfig, **options) as proxy:
        process = start_module(module, arguments | {"kubeconfig": proxy.kubeconfig}, cluster.env, cluster.folder)
        while process.is_alive() and not proxy.reached.wait(0.01):
            pass
        process.kill()
        process.join()
        return proxy.reached.is_set()
