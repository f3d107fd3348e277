"""Download one URL, with timeouts and retries."""

import ssl
import time
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from kernelscale.utils.deadline import check_deadline

# In seconds. A host with two addresses is tried twice, and an unreachable one must fail within ten seconds.
CONNECT_TIMEOUT = 4
FIRST_READ_TIMEOUT = 6
# Retries are made only after the server has responded, so their read timeout is longer.
RETRY_READ_TIMEOUT = 30
RETRY_DELAYS = (0.5, 1, 2)
_CHUNK_BYTES = 1 << 16


class _NonStrictX509Adapter(HTTPAdapter):
    """Verifies the chain and the host name, without `VERIFY_X509_STRICT`.

    That flag, a default since Python 3.13, rejects CA certificates that lack a Subject Key Identifier.
    """

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host_parameters, pool_arguments = super().build_connection_pool_key_attributes(*args, **kwargs)
        context = ssl.create_default_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return host_parameters, {**pool_arguments, "ssl_context": context}


def download_url(url: str, destination: Path) -> None:
    """Write the response body to `destination`, retrying interrupted transfers. Raises `OSError`."""
    has_responded = False
    with requests.Session() as session:
        session.mount("https://", _NonStrictX509Adapter())
        for retry_delay in (*RETRY_DELAYS, None):
            timeout = CONNECT_TIMEOUT, RETRY_READ_TIMEOUT if has_responded else FIRST_READ_TIMEOUT
            try:
                with session.get(url, stream=True, timeout=timeout) as response:
                    has_responded = True
                    response.raise_for_status()
                    with destination.open("wb") as file:
                        for chunk in response.iter_content(_CHUNK_BYTES):
                            check_deadline()
                            file.write(chunk)
                return
            except requests.RequestException as error:
                is_client_error = error.response is not None and error.response.status_code < 500
                if retry_delay is None or is_client_error or not has_responded:
                    raise
                time.sleep(retry_delay)
