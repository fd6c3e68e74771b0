"""The one HTTP set-up, for GitHub and the models alike: which proxy a request takes, and which CAs are trusted."""

import ipaddress
import re
import ssl
from collections.abc import Mapping
from functools import cached_property
from threading import Lock

import httpx2
from socksio import SOCKSError

from antemortem_action.errors import SetupError

CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
CA_FOLDER = "SSL_CERT_DIR"
_IN_CONTAINER = "In the Action, the path has to exist inside its container, such as under /github/workspace."


class Misconfigured(SetupError):
    """A proxy or CA setting is wrong or missing, so another try cannot help."""


class Network(httpx2.BaseTransport):
    """A transport that applies the proxy and CA variables of `env` to each request, also after a redirect.

    Give it to a client with `trust_env=False`.
    """

    def __init__(self, env: Mapping[str, str], limits: httpx2.Limits) -> None:
        self._env = env
        self._limits = limits
        self._routes: dict[tuple[str, bytes], httpx2.HTTPTransport] = {}
        self._lock = Lock()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return self._route(request.url).handle_request(request)
        except SOCKSError as error:
            raise httpx2.ProxyError(f"The proxy does not speak SOCKS5: {error}") from error
        except httpx2.ConnectError as error:
            if reason := re.search(r"(?i)(?:certificate verify failed: |(?=certificate ))([^(]*)", str(error)):
                raise self._untrusted(request.url.host, reason[1].strip(" .")) from None
            raise

    def close(self) -> None:
        for route in self._routes.values():
            route.close()

    def _route(self, url: httpx2.URL) -> httpx2.HTTPTransport:
        with self._lock:
            if (url.scheme, url.netloc) not in self._routes:
                # httpx insists on a context. For plain HTTP an empty one saves loading the certificates.
                trust = self._trust if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                route = httpx2.HTTPTransport(verify=trust, proxy=self._proxy(url), limits=self._limits)
                self._routes[url.scheme, url.netloc] = route
            return self._routes[url.scheme, url.netloc]

    @property
    def _ca_variables(self) -> list[str]:
        return [name for name in (*CA_FILES, CA_FOLDER) if self._env.get(name, "").strip()]

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        """The system's CAs and the user's: a file with a gateway's CA alone must not cut off GitHub."""
        context = httpx2.create_ssl_context(trust_env=False)
        for name in self._ca_variables:
            try:
                context.load_verify_locations(**{"capath" if name == CA_FOLDER else "cafile": self._env[name].strip()})
            except OSError:
                raise Misconfigured(
                    f"{name} does not name readable PEM certificates.", f"Correct or unset it. {_IN_CONTAINER}"
                ) from None
        return context

    def _untrusted(self, host: str, reason: str) -> Misconfigured:
        names = " or ".join(self._ca_variables)
        fix = f"add its certificate to {names}" if names else f"set {CA_FILES[0]} to a PEM file with its certificate"
        return Misconfigured(
            f"The certificate of {host} is not trusted: {reason}.", f"For a private CA, {fix}. {_IN_CONTAINER}"
        )

    def _setting(self, kind: str) -> str:
        return self._env.get(f"{kind}_proxy", "").strip() or self._env.get(f"{kind.upper()}_PROXY", "").strip()

    def _proxy(self, url: httpx2.URL) -> httpx2.Proxy | None:
        kind = url.scheme if self._setting(url.scheme) else "all"
        address = self._setting(kind)
        if not address or any(_exempts(entry, url) for entry in re.findall(r"[^\s,;]+", self._setting("no"))):
            return None
        try:
            proxy = httpx2.URL(address if "://" in address else f"http://{address}")
        except (httpx2.InvalidURL, ValueError):
            proxy = httpx2.URL()
        if proxy.scheme not in ("http", "https", "socks5", "socks5h") or not proxy.host:
            raise Misconfigured(
                f"The proxy in {kind.upper()}_PROXY is not an http, https or socks5 URL.",
                f"Correct it, or add {url.host} to NO_PROXY.",
            )
        return httpx2.Proxy(proxy, ssl_context=self._trust if proxy.scheme == "https" else None)


def _exempts(entry: str, url: httpx2.URL) -> bool:
    """Whether an entry of NO_PROXY covers the URL: `*`, a domain, an address or a range, with or without a port."""
    if entry == "*":
        return True
    name = entry.lower().rpartition("://")[2].rstrip("/")
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", name):
        name = with_port[1]
        if int(with_port[2]) != (url.port or (443 if url.scheme == "https" else 80)):
            return False
    try:
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(name.strip("[]"), strict=False)
    except ValueError:
        return f".{url.host.rstrip('.')}".endswith(f".{name.lstrip('*').strip('.')}")
