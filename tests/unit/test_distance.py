"""The benchmark's relay. Its delays are only held to be no shorter than asked, which no load can upset."""

import json
import socket
import socketserver
import threading
import time

import pytest

from tests.support.distance import DistantCluster

ROUND_TRIP = 0.05


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while chunk := self.request.recv(1 << 16):
            self.request.sendall(chunk)


@pytest.fixture
def relay(tmp_path):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"https://127.0.0.1:{server.server_address[1]}"
        (tmp_path / "kubeconfig").write_text(json.dumps({"clusters": [{"cluster": {"server": address}}]}))
        with DistantCluster(tmp_path / "kubeconfig", ROUND_TRIP) as relay:
            yield relay
        server.shutdown()


def test_a_new_connection_costs_a_round_trip_and_so_does_each_exchange(relay):
    started = time.monotonic()
    with socket.create_connection(("127.0.0.1", relay.port)) as client:
        for exchanges in (1, 2, 3):
            client.sendall(b"x")
            assert client.recv(1) == b"x"
            assert time.monotonic() - started >= (1 + exchanges) * ROUND_TRIP * 0.99
    assert relay.connections == 1
    assert f"https://127.0.0.1:{relay.port}" in relay.kubeconfig.read_text()


def test_a_long_reply_arrives_whole_and_in_order(relay):
    sent = b"".join(number.to_bytes(4) for number in range(300_000))
    with socket.create_connection(("127.0.0.1", relay.port)) as client, client.makefile("rb") as replies:
        client.sendall(sent)
        assert replies.read(len(sent)) == sent
