"""HTTP clients that honour the usual proxy and CA variables of the given environment."""

import ssl
import urllib.request
from collections.abc import Mapping

import httpx

from antemortem_action import __version__
from antemortem_action.llm.retry import Fatal

CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def client(url: httpx.URL, env: Mapping[str, str]) -> httpx.Client:
    """A client for this URL's host. It follows no redirect, which could carry a key elsewhere."""
    # httpx insists on a context. For plain HTTP an empty one saves loading the certificates.
    trust = _trust(env) if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.Client(
        verify=trust,
        proxy=_proxy(url, env),
        trust_env=False,
        follow_redirects=False,
        # A call takes seconds, so reuse would save little, and the deadline needs a connection of the call's own.
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        headers={"user-agent": f"antemortem-action/{__version__}", "accept-encoding": "identity"},
    )


def _trust(env: Mapping[str, str]) -> ssl.SSLContext:
    variable = next((name for name in CA_FILES if env.get(name)), "")
    file, folder = env.get(variable), env.get("SSL_CERT_DIR") or None
    if not (file or folder):
        return httpx.create_ssl_context(trust_env=False)
    try:
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError:
        raise Fatal(
            f"{variable or 'SSL_CERT_DIR'} does not name readable PEM certificates.",
            "Correct or unset it. In the Action, the path has to exist inside its container.",
        ) from None


def _proxy(url: httpx.URL, env: Mapping[str, str]) -> httpx.Proxy | None:
    def setting(name: str) -> str:
        return env.get(f"{name}_proxy", env.get(f"{name.upper()}_PROXY", "")).strip()

    address = setting(url.scheme) or setting("all")
    host = f"{url.host}:{url.port}" if url.port else url.host
    if not address or urllib.request.proxy_bypass_environment(host, {"no": setting("no")}):  # type: ignore[attr-defined]
        return None
    try:
        proxy = httpx.URL(address if "://" in address else f"http://{address}")
    except (httpx.InvalidURL, ValueError):
        proxy = httpx.URL()
    if proxy.scheme not in ("http", "https") or not proxy.host:
        raise Fatal(
            f"The proxy in {url.scheme.upper()}_PROXY or ALL_PROXY is not an http or https URL.",
            f"Correct it, or add {url.host} to NO_PROXY.",
        )
    return httpx.Proxy(proxy, ssl_context=_trust(env) if proxy.scheme == "https" else None)
