"""A proxy that spoils a share of all requests, in seeded ways."""

import random
import re
import select
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

from .api_proxy import ApiProxy, refusal

# For clients of the proxy. A stall outlasts it, and then ends, because Helm on its own would wait for ever.
REQUEST_TIMEOUT = 2
_STALL_SECONDS = REQUEST_TIMEOUT + 1
# A server may send fewer items than were asked for. This gives a small cluster's lists several pages.
_PAGE_SIZE = 4

# By weight. Stalls are rare only because each takes seconds.
_OF_ANY_REQUEST = {"429": 4, "500": 4, "503": 4, "cut reply": 4, "stall": 1}
_OF_A_WRITE = {"write, then no reply": 8, "write, then 500": 4}
_OF_A_LATER_PAGE = {"expired page token": 6}
FAULTS = (*_OF_ANY_REQUEST, *_OF_A_WRITE, *_OF_A_LATER_PAGE)


class FaultProxy(ApiProxy):
    """The seed decides what befalls the n-th request for each path, in whatever order threads send them."""

    def __init__(self, kubeconfig, seed, rate=0.2):
        super().__init__(kubeconfig)
        self.injected = Counter()
        self._seed, self._rate = seed, rate
        self._seen, self._counting = Counter(), threading.Lock()

    def serve(self, exchange):
        exchange.path = re.sub(r"\blimit=500\b", f"limit={_PAGE_SIZE}", exchange.path)
        fault, dice = self._draw(exchange)
        match fault:
            case None:
                exchange.send(self.forward(exchange))
            case "429":
                exchange.send(refusal(429), {"Retry-After": dice.choice("0001")})
            case "500" | "503":
                exchange.send(refusal(int(fault)))
            case "expired page token":
                exchange.send(refusal(410, reason="Expired"))
            case "stall":
                select.select([exchange.connection], [], [], _STALL_SECONDS)
            case "cut reply":
                answer = self.forward(exchange)
                exchange.send(answer, only_bytes=int(len(answer.body) * dice.random()))
            case "write, then no reply":
                self.forward(exchange)
            case "write, then 500":
                self.forward(exchange)
                exchange.send(refusal(500))

    def forward(self, exchange):
        """Interim replies keep the client waiting, so that a busy machine adds no stalls of its own."""
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(super().forward, exchange)
            while wait([answer], timeout=REQUEST_TIMEOUT / 2).not_done:
                exchange.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            return answer.result()

    def _draw(self, exchange):
        is_write = exchange.command != "GET" and not re.search("dryRun|accessreviews", exchange.path)
        weights = _OF_ANY_REQUEST | (_OF_A_WRITE if is_write else {})
        weights |= _OF_A_LATER_PAGE if "continue=" in exchange.path else {}
        subject = exchange.line.partition("?")[0]
        with self._counting:
            self._seen[subject] += 1
            dice = random.Random(f"{self._seed} {subject} {self._seen[subject]}")
            if dice.random() >= self._rate:
                return None, dice
            (fault,) = dice.choices([*weights], [*weights.values()])
            self.injected[fault] += 1
        return fault, dice
