"""TLS contexts, from certificates in files or inline."""

from __future__ import annotations

import base64
import ssl
import tempfile
from contextlib import ExitStack

from attrs import field, frozen

from jobcore.files import read_bytes
from jobcore.model.wire import Json
from jobcore_k8s.config.files import read_file
from jobcore_k8s.errors import ConfigError


@frozen
class Pem:
    """Certificates or a key, with the file that holds them if there is one."""

    data: bytes = field(repr=False)
    path: str | None = None

    @classmethod
    def from_file(cls, path: str | None) -> Pem | None:
        return cls(read_file(read_bytes, path), path) if path else None

    @classmethod
    def from_fields(cls, fields: Json, name: str) -> Pem | None:
        """A kubeconfig has base64 under NAME-data, or a path under NAME."""
        if not (inline := fields.get(f"{name}-data")):
            return cls.from_file(fields.get(name))
        try:
            return cls(base64.b64decode(inline))
        except ValueError:
            raise ConfigError(f"{name}-data in the kubeconfig is not base64") from None


@frozen
class TlsSettings:
    """With no authority, the system's are trusted."""

    authority: Pem | None = None
    certificate: Pem | None = None
    key: Pem | None = None
    verify: bool = True

    def new_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not self.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif self.authority:
            _trust(context, self.authority)
        else:
            context.load_default_certs()
        if self.certificate:
            _identify(context, self.certificate, self.key or self.certificate)
        return context


def _files(*pems: Pem) -> str:
    paths = dict.fromkeys(pem.path for pem in pems if pem.path)
    return f" ({', '.join(paths)})" if paths else ""


def _trust(context: ssl.SSLContext, authority: Pem) -> None:
    try:
        context.load_verify_locations(cadata=authority.data.decode("ascii", errors="ignore"))
    except (ssl.SSLError, ValueError):
        raise ConfigError(
            f"the certificate authority{_files(authority)} is not a PEM certificate"
        ) from None
    # As for kubectl, the authority may be an intermediate certificate.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN


def _identify(context: ssl.SSLContext, certificate: Pem, key: Pem) -> None:
    """`ssl` loads a certificate and key only from files: inline data is briefly on disk."""
    with ExitStack() as stack:

        def path_of(pem: Pem) -> str:
            if pem.path:
                return pem.path
            file = stack.enter_context(tempfile.NamedTemporaryFile(prefix="jobcore-", buffering=0))
            file.write(pem.data)
            return file.name

        try:
            # An empty password keeps OpenSSL from prompting for one.
            context.load_cert_chain(path_of(certificate), path_of(key), password="")
        except ssl.SSLError:
            raise ConfigError(
                f"the client certificate and key{_files(certificate, key)} are not a matching, "
                "unencrypted PEM pair"
            ) from None
        except OSError as error:
            raise ConfigError(f"cannot load the client certificate: {error}") from None
