"""Certificates with chosen flaws, and a server on loopback that shows one."""

import base64
import ssl
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from .scripted_server import ScriptedServer

VALID, EXPIRED, NOT_YET_VALID = (-1, 1), (-2, -1), (1, 2)
AN_AUTHORITY, NOT_AN_AUTHORITY = (x509.BasicConstraints(ca=ca, path_length=None) for ca in (True, False))
# Digital signatures and certificate signing, in the place of basic constraints.
ONLY_KEY_USAGE = x509.KeyUsage(True, False, False, False, False, True, False, False, False)


@dataclass(frozen=True)
class Certificate:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @property
    def pem(self):
        return self.certificate.public_bytes(serialization.Encoding.PEM)

    def key_pem(self, password=None):
        encryption = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
        return self.key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)

    def written(self, path):
        path.write_bytes(self.pem + self.key_pem())
        return path


def as_data(pem):
    return base64.b64encode(pem).decode()


def issued(subject, issuer=None, *, names=(), days=VALID, extension=NOT_AN_AUTHORITY):
    """Like those of older clusters, it has no key identifiers. Without an issuer it signs itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)])
    start, end = (datetime.now(UTC) + timedelta(days=offset) for offset in days)
    builder = x509.CertificateBuilder(
        issuer.certificate.subject if issuer else name, name, key.public_key(), x509.random_serial_number(), start, end
    ).add_extension(extension, critical=True)
    if names:
        entries = [x509.IPAddress(ip_address(each)) if each[0].isdigit() else x509.DNSName(each) for each in names]
        builder = builder.add_extension(x509.SubjectAlternativeName(entries), critical=False)
    return Certificate(builder.sign(issuer.key if issuer else key, hashes.SHA256()), key)


@contextmanager
def tls_server(folder, shown, client_authority=None, steps=None):
    """Yields the URL of a server that answers a few requests for kube-system, or gives the `steps` for its URL."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(shown.written(folder / "server.pem"))
    if client_authority:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=client_authority.pem.decode())
    server = ScriptedServer()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http:", "https:")
    server.script(*(steps(url) if steps else [(200, {"kind": "Namespace", "metadata": {"uid": "scripted"}})] * 10))
    with server:
        yield url
