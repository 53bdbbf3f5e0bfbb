"""Certificates that last as long as a test."""

import datetime
import itertools

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Identity:
    """A key and its certificate, as files. With no issuer it is an authority."""

    _serials = itertools.count(1)

    def __init__(
        self,
        folder,
        name,
        issuer=None,
        days=30,
        passphrase=None,
        is_authority=False,
        starts_in_s=-2 * 86400,
    ):
        self.serial = next(self._serials)
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        signer = issuer or self
        now = datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)
        self.expiry = now + datetime.timedelta(days)
        certificate = (
            x509.CertificateBuilder(
                issuer_name=signer._name,
                subject_name=self._name,
                public_key=self._key.public_key(),
                serial_number=self.serial,
                not_valid_before=now + datetime.timedelta(seconds=starts_in_s),
                not_valid_after=self.expiry,
            )
            .add_extension(x509.BasicConstraints(is_authority or not issuer, None), critical=True)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
            .sign(signer._key, hashes.SHA256())
        )
        self.chain = certificate.public_bytes(PEM) + issuer.chain if issuer else b""
        self.cert, self.key = (folder / f"{self.serial}.{kind}" for kind in ["crt", "key"])
        self.cert.write_bytes(self.chain or certificate.public_bytes(PEM))
        lock = (
            serialization.BestAvailableEncryption(passphrase)
            if passphrase
            else serialization.NoEncryption()
        )
        self.key.write_bytes(self._key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock))

    def replace(self, other):
        """Overwrites the files of `other`."""
        other.cert.write_bytes(self.cert.read_bytes())
        other.key.write_bytes(self.key.read_bytes())
