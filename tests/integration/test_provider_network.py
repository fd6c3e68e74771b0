"""Private CAs and proxies, with a CA and a proxy of the test's own."""

import base64
import contextlib
import json
import select
import socket
import ssl
import subprocess
import sys
from socketserver import StreamRequestHandler
from urllib.parse import urlsplit

import pytest
import trustme

from antemortem_action.errors import SetupError
from antemortem_action.llm import retry
from tests.support.fake_model.calls import ANSWER, KEY, ask, model_at
from tests.support.fake_model.server import Fault, Loopback, ModelServer


class Proxy(Loopback):
    """Leads to one server, whatever it is asked for. `heads` holds the head of each request."""

    def __init__(self, target, tls=None, refuse=False):
        super().__init__(Relay, tls)
        self.target, self.refuse, self.heads = target, refuse, []


class Relay(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n"))
        self.server.heads.append(head.decode())
        if self.server.refuse:
            self.wfile.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(self.server.target.server_address) as far, contextlib.suppress(OSError):
            if head.startswith(b"CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(head + b"\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    authority = trustme.CA()
    authority.file = str(tmp_path_factory.mktemp("ca") / "ca.pem")
    authority.cert_pem.write_to_path(authority.file)
    authority.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(authority.tls)
    return authority


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_ca_is_trusted_through_its_variable(ca, variable):
    with ModelServer(lambda prompt: ANSWER, tls=ca.tls) as server:
        assert json.loads(ask(model_at(server.url, env={variable: ca.file}))) == ANSWER


@pytest.mark.parametrize("env", [{}, {"SSL_CERT_FILE": "no-such-file.pem"}])
def test_nothing_is_sent_to_a_server_that_is_not_trusted(ca, env):
    with ModelServer(lambda prompt: ANSWER, tls=ca.tls) as server, pytest.raises(SetupError, match="SSL_CERT_FILE"):
        ask(model_at(server.url, env=env))
    assert server.prompts == []


def test_the_deadline_ends_a_stalled_tls_stream(ca):
    with ModelServer(lambda prompt: Fault.STALLS, tls=ca.tls) as server, pytest.raises(SetupError, match="time limit"):
        ask(model_at(server.url, env={"SSL_CERT_FILE": ca.file}), seconds=0.2)


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy", "ALL_PROXY"])
def test_https_is_tunnelled_and_the_proxy_never_sees_the_key(ca, variable):
    with ModelServer(lambda prompt: ANSWER, tls=ca.tls) as server, Proxy(server) as proxy:
        env = {variable: proxy.url.replace("//", "//me:secret@"), "SSL_CERT_FILE": ca.file}
        assert json.loads(ask(model_at(server.url, env=env))) == ANSWER
    [head] = proxy.heads
    assert head.startswith(f"CONNECT {urlsplit(server.url).netloc}")
    assert base64.b64encode(b"me:secret").decode() in head
    assert KEY not in head


@pytest.mark.parametrize(("no_proxy", "proxied"), [("", 1), ("other.test", 1), ("other.test, 127.0.0.1", 0), ("*", 0)])
def test_http_goes_through_the_proxy_unless_exempt(no_proxy, proxied):
    with ModelServer(lambda prompt: ANSWER) as server, Proxy(server) as proxy:
        ask(model_at(server.url, env={"HTTP_PROXY": proxy.url, "NO_PROXY": no_proxy}))
    assert len(proxy.heads) == proxied


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_cannot_be_used_is_named_without_its_password(ca, scheme, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)
    with ModelServer(lambda prompt: ANSWER, tls=ca.tls) as server, Proxy(server, refuse=True) as proxy:
        env = {"HTTPS_PROXY": proxy.url.replace("http://", f"{scheme}://me:hunter22@"), "SSL_CERT_FILE": ca.file}
        with pytest.raises(SetupError, match="HTTPS_PROXY") as raised:
            ask(model_at(server.url, env=env))
    assert "hunter22" not in str(raised.value)


def test_a_login_and_a_query_in_the_base_url_are_sent_and_kept_out_of_the_settings():
    with ModelServer(lambda prompt: ANSWER) as server:
        model = model_at(server.url.replace("//", "//me:p%40ss@") + "/gateway/v1/?team=blue", "chat", api_key=None)
        ask(model)
    assert server.prompts[0].path == "/gateway/v1/chat/completions?team=blue"
    assert server.prompts[0].headers["authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert model.settings == model_at(f"{server.url}/gateway/v1", "chat").settings


def test_httpx_is_loaded_by_the_first_call_and_without_its_command_line():
    program = """
import sys
from antemortem_action.ports import Usage
from antemortem_action.llm import ModelChoice, connect, ping
model = connect(ModelChoice(base_url=sys.argv[1], api_key="key"), {})
assert model.cost(Usage(1)) and not {"httpx", "tenacity", "genai_prices"} & set(sys.modules)
ping(model)
assert "httpx" in sys.modules and not {"rich", "pygments", "click"} & set(sys.modules)
"""
    with ModelServer(lambda prompt: {"result": {"kind": "pong"}}) as server:
        done = subprocess.run([sys.executable, "-c", program, server.url], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
