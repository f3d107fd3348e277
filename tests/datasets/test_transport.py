import ssl
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kernelscale.datasets import transport
from kernelscale.datasets.transport import download_url

CONTENT = b"1 1:0.5\n" * 1000


@pytest.fixture(autouse=True)
def disable_retry_delays(monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", (0, 0))


@contextmanager
def run_server(injected_faults=(), tls_context=None):
    """Serve CONTENT on loopback, with one fault per request. Yields the URL and the pending faults."""
    pending_faults = list(injected_faults)

    class FaultInjectingHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = pending_faults.pop(0) if pending_faults else None
            self.send_response_only(fault if isinstance(fault, int) else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(CONTENT[:100] if fault else CONTENT)
            if fault == "stall":
                time.sleep(1)

    with ThreadingHTTPServer(("127.0.0.1", 0), FaultInjectingHandler) as server:
        if tls_context:
            server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield (
                f"{'https' if tls_context else 'http'}://127.0.0.1:{server.server_port}/rows",
                pending_faults,
            )
        finally:
            server.shutdown()


def create_tls_context(directory, address="127.0.0.1"):
    """A server context for `address`. Its CA, written to ca.pem, has no Subject Key Identifier."""
    ca_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now, pem = datetime.now(UTC), serialization.Encoding.PEM

    def sign_certificate(subject, key, extension):
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=ca"),
            subject_name=x509.Name.from_rfc4514_string(subject),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
        )
        builder = builder.not_valid_before(now - timedelta(1)).not_valid_after(now + timedelta(1))
        return builder.add_extension(extension, True).sign(ca_key, hashes.SHA256()).public_bytes(pem)

    (directory / "ca.pem").write_bytes(sign_certificate("CN=ca", ca_key, x509.BasicConstraints(True, None)))
    alternative_name = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
    private_key = server_key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (directory / "server.pem").write_bytes(
        private_key + sign_certificate("CN=server", server_key, alternative_name)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "server.pem")
    return context


def test_accept_chain_without_subject_key_identifier(tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with run_server(tls_context=create_tls_context(tmp_path)) as (url, _):
        with pytest.raises(requests.exceptions.SSLError, match="Key Identifier"):
            requests.get(url, timeout=5)
        download_url(url, tmp_path / "rows")
    assert (tmp_path / "rows").read_bytes() == CONTENT


def test_reject_untrusted_chain(tmp_path):
    with (
        run_server(tls_context=create_tls_context(tmp_path)) as (url, _),
        pytest.raises(OSError, match="local issuer"),
    ):
        download_url(url, tmp_path / "rows")


def test_reject_certificate_for_another_host(tmp_path, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    context = create_tls_context(tmp_path, "127.0.0.2")
    with run_server(tls_context=context) as (url, _), pytest.raises(OSError, match="mismatch"):
        download_url(url, tmp_path / "rows")


@pytest.mark.parametrize("injected_faults", [["stall"], ["disconnect"], [503, "disconnect"]], ids=str)
def test_retry_interrupted_transfer(tmp_path, monkeypatch, injected_faults):
    monkeypatch.setattr(transport, "FIRST_READ_TIMEOUT", 0.5)
    with run_server(injected_faults) as (url, _):
        download_url(url, tmp_path / "rows")
    assert (tmp_path / "rows").read_bytes() == CONTENT


@pytest.mark.parametrize(("fault", "expected_request_count"), [("disconnect", 3), (404, 1)])
def test_retry_count_is_bounded(tmp_path, fault, expected_request_count):
    with run_server([fault] * 5) as (url, pending_faults), pytest.raises(OSError):
        download_url(url, tmp_path / "rows")
    assert 5 - len(pending_faults) == expected_request_count
