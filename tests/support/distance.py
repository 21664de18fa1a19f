"""Put a cluster at a distance: a relay on loopback that delays each direction and each new connection."""

import asyncio
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from lab.supervisor.ports import LOOPBACK

# From a laptop to a cloud region.
ROUND_TRIP_SECONDS = 0.1
_CHUNK_BYTES = 1 << 18


class DistantCluster:
    """A relay to the API server of `kubeconfig`. Clients reach it with the relay's own `kubeconfig`.

    It carries bytes, so TLS runs from end to end and its handshake is delayed too. A new connection first waits one
    round trip, as TCP's handshake does. Bandwidth is not limited. `round_trip` may be changed between runs.
    """

    def __init__(self, kubeconfig, round_trip=ROUND_TRIP_SECONDS):
        self.round_trip = round_trip
        self.connections = 0
        self._original = Path(kubeconfig)
        self._config = yaml.safe_load(self._original.read_text())
        self._upstream = urlsplit(self._config["clusters"][0]["cluster"]["server"])
        self._listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    def __enter__(self):
        self._thread.start()
        self._listening.wait()
        self._config["clusters"][0]["cluster"]["server"] = f"{self._upstream.scheme}://{LOOPBACK}:{self.port}"
        self.kubeconfig = Path(f"{self._original}.{self.port}")
        self.kubeconfig.touch(mode=0o600)
        self.kubeconfig.write_text(yaml.safe_dump(self._config))
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self.kubeconfig.unlink()

    async def _serve(self):
        self._loop, self._closing = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._relay, LOOPBACK, 0, backlog=1024, limit=_CHUNK_BYTES)
        self.port = server.sockets[0].getsockname()[1]
        self._listening.set()
        await self._closing.wait()
        server.close()

    async def _relay(self, from_client, to_client):
        self.connections += 1
        with suppress(OSError, asyncio.CancelledError):
            await asyncio.sleep(self.round_trip)
            address = self._upstream.hostname, self._upstream.port
            from_server, to_server = await asyncio.open_connection(*address, limit=_CHUNK_BYTES)
            await asyncio.gather(self._carry(from_client, to_server), self._carry(from_server, to_client))
        to_client.close()

    async def _carry(self, source, sink):
        """Pass on each chunk half a round trip after it came, while later ones are already on their way."""

        async def receive():
            with suppress(OSError):
                while chunk := await source.read(_CHUNK_BYTES):
                    on_their_way.put_nowait((self._loop.time() + self.round_trip / 2, chunk))
            on_their_way.put_nowait(None)

        on_their_way = asyncio.Queue()
        receiver = asyncio.create_task(receive())
        try:
            while item := await on_their_way.get():
                due, chunk = item
                await asyncio.sleep(due - self._loop.time())
                sink.write(chunk)
                await sink.drain()
        finally:
            receiver.cancel()
            sink.close()
