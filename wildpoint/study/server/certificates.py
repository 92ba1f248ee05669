"""The server's certificate: the researcher's, or one made here, and how invitations know it."""

import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from filelock import FileLock

from wildpoint.errors import WildpointError
from wildpoint.study.invitation import pin_of
from wildpoint.study.private import write_private

_OWN = "key-and-certificate.pem"
_SERVED = "served-certificate.pem"


def own_certificate(folder: Path) -> Path:
    """Return the file with the server's own key and certificate, making it if needed."""
    path = folder / _OWN
    with FileLock(folder / "certificate.lock", mode=0o600):
        if not path.exists():
            write_private(path, self_signed())
    return path


def self_signed() -> bytes:
    """Return a new key and its certificate in PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "wildpoint")])
    since = datetime.now(UTC) - timedelta(days=1)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), x509.random_serial_number(), since, since + timedelta(36_500)
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private + builder.sign(key, hashes.SHA256()).public_bytes(pem)


def pin_and_issued(certificate: Path) -> tuple[str, bool]:
    """Return a certificate's pin, and whether an authority issued it."""
    leaf = _leaf(certificate)
    return pin_of(leaf.public_bytes(serialization.Encoding.DER)), leaf.issuer != leaf.subject


def in_use(folder: Path) -> Path:
    """Return the certificate that `serve` last used, or will use unless it is given one."""
    return folder / _SERVED if (folder / _SERVED).exists() else own_certificate(folder)


def note_in_use(folder: Path, certificate: Path) -> None:
    write_private(folder / _SERVED, _leaf(certificate).public_bytes(serialization.Encoding.PEM))


def check_pair(certificate: Path, key: Path | None) -> None:
    """Refuse a certificate and key that cannot be read or do not belong together."""
    _leaf(certificate)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError:
        raise WildpointError(
            f"{key or certificate}: holds no key for this certificate. Give --key its PEM file, "
            "with no passphrase."
        ) from None


def _leaf(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificates(path.read_bytes())[0]
    except ValueError:
        raise WildpointError(f"{path}: holds no certificate. Give --cert a PEM file.") from None
