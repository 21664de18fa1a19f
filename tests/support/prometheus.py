"""A real Prometheus on loopback, which scrapes the lab's Kueue or is given a made-up history."""

import json
import ssl
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError
from urllib.parse import urlencode

import yaml

from lab.setup import conda
from lab.supervisor.ports import LOOPBACK, reserve_port

from .kubectl import eventually
from .servers import running

SCRAPE_SECONDS = 30
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Prometheus:
    def __init__(self, folder, port):
        self.url = f"http://{LOOPBACK}:{port}"
        self._targets, self._rules = folder / "targets.json", folder / "rules.yml"

    def ask(self, path, **query):
        with _DIRECT.open(f"{self.url}/api/v1/{path}?{urlencode(query)}") as reply:
            return json.load(reply)["data"]

    def values(self, query, **more):
        return [float(each["value"][1]) for each in self.ask("query", query=query, **more)["result"]]

    def evaluate(self, rules):
        """Load alert rules. Returns them as its API shows them, once each has been evaluated."""
        self._rules.write_text(yaml.safe_dump({"groups": [{"name": "kueue", "rules": rules}]}))
        _DIRECT.open(f"{self.url}/-/reload", b"").close()

        def once_evaluated():
            found = [rule for group in self.ask("rules")["groups"] for rule in group["rules"]]
            return all(rule["health"] != "unknown" for rule in found) and found

        return eventually(once_evaluated)

    def scrape(self, *addresses):
        staged = self._targets.with_suffix(".new")
        staged.write_text(json.dumps([{"targets": addresses}]))
        staged.replace(self._targets)

        def has_scraped():
            with suppress(HTTPError):  # It listens before it is ready.
                return all(self.values(f'up{{instance="{address}"}} == 1') for address in addresses)

        eventually(has_scraped)


@contextmanager
def prometheus_process(folder, *flags, **scraping):
    """Yields its port."""
    port, config = reserve_port(), folder / "prometheus.yml"
    scrape = {"job_name": "kueue", "file_sd_configs": [{"files": ["targets.json"]}]} | scraping
    every = {"scrape_interval": "1s", "evaluation_interval": "2s"}
    config.write_text(yaml.safe_dump({"global": every, "rule_files": ["rules.yml"], "scrape_configs": [scrape]}))
    own = (f"--config.file={config}", f"--storage.tsdb.path={folder / 'data'}", "--web.enable-lifecycle")
    with running([conda.prometheus() / "prometheus", *own, f"--web.listen-address={LOOPBACK}:{port}", *flags], port):
        yield port


def scrape_of(cluster, token):
    """The lines of Kueue's own metrics, as the lab's controller serves them now. Its certificate is self-signed."""
    (pod,) = cluster.kubectl.items("pods", "kueue-system")
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    url = cluster.lab.metrics_url(pod["metadata"]["uid"])
    with opener.open(urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})) as reply:
        return [line for line in reply.read().decode().splitlines() if line.startswith("kueue_")]


class History:
    """Series over the past minutes, as a scrape every half minute would have found them."""

    def __init__(self, minutes, ahead=0):
        """The last minutes may be ahead of now, so that a rule finds data. Prometheus takes up to ten."""
        self.minutes = minutes
        self.start = (int(time.time()) // 60 + ahead - minutes) * 60
        self._samples = []

    def at(self, minute):
        return self.start + round(60 * minute)

    def add(self, metric, value, *spans, **labels):
        """`value` is a number, or a function of the minute. The series exists within the spans, or else always."""
        series = ",".join(f"{name}={json.dumps(text)}" for name, text in labels.items())
        for first, last in spans or [(0, self.minutes)]:
            for moment in range(self.at(first), self.at(last) + 1, SCRAPE_SECONDS):
                found = value((moment - self.start) / 60) if callable(value) else value
                self._samples += [] if found is None else [(moment, f"{metric}{{{series}}} {found} {moment * 1000}\n")]

    def replay(self, scrape, first, last):
        """Repeat the lines of a real scrape from one minute until just before another."""
        for moment in range(self.at(first), self.at(last), SCRAPE_SECONDS):
            self._samples += [(moment, f"{line} {moment * 1000}\n") for line in scrape]

    @contextmanager
    def in_prometheus(self, folder, *flags):
        replies = ["".join(line for _, line in sorted(self._samples)).encode()]

        class Target(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response_only(200)
                self.end_headers()
                self.wfile.write(replies[0])

        # Samples that bring their own time are never marked stale. A short memory ends a series as a scrape would.
        short_memory = f"--query.lookback-delta={SCRAPE_SECONDS * 1000 - 1}ms"
        slow = {"scrape_interval": "3s", "honor_labels": True}
        process = prometheus_process(folder, short_memory, *flags, **slow)
        with HTTPServer((LOOPBACK, 0), Target) as target, process as port:
            threading.Thread(target=target.serve_forever, daemon=True).start()
            try:
                prometheus = Prometheus(folder, port)
                prometheus.scrape(f"{LOOPBACK}:{target.server_port}")
                replies[0] = b""
                yield prometheus
            finally:
                target.shutdown()


class Controller:
    """One run of Kueue's controller in a history."""

    def __init__(self, history, *spans, started=-1000, **labels):
        """It is scraped within the spans. `started` is a minute, or None where Prometheus drops the start time."""
        self._history, self._spans = history, spans
        self._labels = {"instance": "first", "replica_role": "leader"} | labels
        if started is not None:
            of_the_scrape = {name: value for name, value in self._labels.items() if name != "replica_role"}
            history.add("process_start_time_seconds", history.at(started), *spans, **of_the_scrape)

    def reports(self, metric, value, queue="q", **labels):
        self._history.add(f"kueue_{metric}", value, *self._spans, **self._labels, cluster_queue=queue, **labels)
        return self

    def has_queue(self, queue="q", active=1):
        return self.reports("cluster_queue_status", active, queue, status="active")

    def uses(self, amount, quota, queue="q", resource="nvidia.com/gpu", flavor="default", **labels):
        self.reports("cluster_queue_resource_usage", amount, queue, resource=resource, flavor=flavor, **labels)
        return self.reports("cluster_queue_nominal_quota", quota, queue, resource=resource, flavor=flavor, **labels)

    def uses_in(self, namespace, amount, flavor, resource="nvidia.com/gpu"):
        """What the LocalQueue `main` holds, as a ServiceMonitor's scrape names it."""
        place = {"namespace": "kueue-system", "exported_namespace": namespace, "name": "main"}
        labels = self._labels | place | {"flavor": flavor, "resource": resource}
        self._history.add("kueue_local_queue_resource_usage", amount, *self._spans, **labels)
        return self

    def evicts(self, counts, queue="q", reason="Preempted"):
        return self.reports("evicted_workloads_total", counter(counts), queue, reason=reason)


def counter(counts):
    """From the events at each minute. As in Kueue, the counter does not exist before the first."""
    return lambda now: sum(count for minute, count in counts.items() if minute <= now) or None
