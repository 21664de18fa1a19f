"""The API server's certificate, the key for service account tokens, and the users."""

import base64
import secrets
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from lab.node.layout import ADDRESS
from lab.supervisor.ports import LOOPBACK

ADMIN = "lab-admin"
CONTROLLER_MANAGER = "system:kube-controller-manager"
SCHEDULER = "system:kube-scheduler"
NODES = "system:nodes"
SUPERVISOR = "system:lab-supervisor"


class Credentials:
    """Fresh secrets for one cluster. Elliptic-curve keys take under a millisecond to make, so none is kept."""

    def __init__(self, folder: Path, server: str) -> None:
        """Write the API server's files into `folder`. Kubeconfigs will point at the URL `server`."""
        self._server = server
        self.tokens = {user: secrets.token_hex() for user in (ADMIN, CONTROLLER_MANAGER, SCHEDULER, NODES, SUPERVISOR)}
        self.token_file = folder / "tokens.csv"
        self.certificate = folder / "server.crt"
        self.key = folder / "server.key"
        self.service_account_key = folder / "service-accounts.key"

        rows = (f"{token},{user},{user},system:masters\n" for user, token in self.tokens.items())
        self.token_file.write_text("".join(rows))
        self.certificate.write_bytes(_self_signed_certificate(_new_key(self.key)))
        _new_key(self.service_account_key)

    def write_kubeconfig(self, path: Path, user: str, token: str | None = None, server: str | None = None) -> Path:
        """Write a kubeconfig for one of the lab's users, or for any other whose token is given."""
        authority = base64.b64encode(self.certificate.read_bytes()).decode()
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
            "clusters": [
                {"name": "lab", "cluster": {"server": server or self._server, "certificate-authority-data": authority}}
            ],
            "users": [{"name": user, "user": {"token": token or self.tokens[user]}}],
        }
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(kubeconfig))
        return path


def _new_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    pem_format = serialization.PrivateFormat.TraditionalOpenSSL
    path.write_bytes(key.private_bytes(serialization.Encoding.PEM, pem_format, serialization.NoEncryption()))
    return key


def _self_signed_certificate(key: ec.EllipticCurvePrivateKey) -> bytes:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "lab")])
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address(each)) for each in (LOOPBACK, ADDRESS)]),
            critical=False,
        )
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
