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
from tests.support.answers import answer, plan
from tests.support.fake_github import action
from tests.support.fake_model.calls import ANSWER, KEY, ask, model_at
from tests.support.fake_model.server import Fault, Loopback, ModelServer


class Proxy(Loopback):
    """Leads to one server, whatever it is asked for. `heads` holds the head of each request."""

    def __init__(self, target, tls=None, refuse=False, socks=False):
        super().__init__(Socks if socks else Relay, tls)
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
            self.pump(far)

    def pump(self, far):
        other = {far: self.connection, self.connection: far}
        while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
            other[ready].sendall(data)


class Socks(Relay):
    def handle(self):
        self.connection.recv(256)
        self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n" if self.server.refuse else b"\x05\x00")
        self.server.heads.append(self.connection.recv(256))
        with contextlib.suppress(OSError), socket.create_connection(self.server.target.server_address) as far:
            self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
            self.pump(far)


class Front(Relay):
    """Puts TLS in front of a plain server."""

    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as far:
            self.connection.do_handshake()
            self.pump(far)


rig = action.rig


def opened(rig):
    return rig.hub.open_pull({action.PLAN: plan()}).event()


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
    with ModelServer(lambda prompt: Fault.STALLS, tls=ca.tls) as server, pytest.raises(SetupError, match="`timeout`"):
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


@pytest.mark.parametrize(
    ("no_proxy", "proxied"),
    [
        *[(others, 1) for others in ("", "other.test", "10.0.0.0/8", "::1,fd00::/8", "127.0.0.1:1", ".", "1/99,[")],
        *[(ours, 0) for ours in ("other.test, 127.0.0.1", "*", "a.test,*", "127.0.0.0/8", "a.test 127.0.0.9/24")],
    ],
)
def test_http_goes_through_the_proxy_unless_exempt(no_proxy, proxied):
    with ModelServer(lambda prompt: ANSWER) as server, Proxy(server) as proxy:
        ask(model_at(server.url, env={"HTTP_PROXY": proxy.url, "NO_PROXY": no_proxy}))
    assert len(proxy.heads) == proxied


@pytest.mark.parametrize("scheme", ["http", "socks4"])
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
from antemortem_action.llm import ModelChoice, connect
from antemortem_action.analysis.ping import ping
model = connect(ModelChoice(base_url=sys.argv[1], api_key="key"), {})
assert model.cost(Usage(1)) and not {"httpx2", "tenacity", "genai_prices"} & set(sys.modules)
ping(model)
assert "httpx2" in sys.modules and not {"rich", "pygments", "click"} & set(sys.modules)
"""
    with ModelServer(lambda prompt: answer()) as server:
        done = subprocess.run([sys.executable, "-c", program, server.url], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_action_reaches_the_model_through_socks_and_github_directly(rig):
    with Proxy(rig.model, socks=True) as proxy:
        env = {"ALL_PROXY": proxy.url.replace("http", "socks5"), "NO_PROXY": urlsplit(rig.hub.url).netloc}
        result = rig.run(opened(rig), env=env)
    assert result.code == 0 and len(proxy.heads) == len(result.calls) + len(rig.model.others) > 0


def test_the_action_keeps_a_range_of_addresses_from_the_proxy(rig):
    with Proxy(rig.model, refuse=True) as proxy:
        result = rig.run(opened(rig), env={"HTTP_PROXY": proxy.url, "NO_PROXY": "10.0.0.0/8,127.0.0.0/8"})
    assert (result.code, proxy.heads) == (0, [])


def test_a_proxy_that_does_not_speak_socks_is_named(repo, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0.001)
    with Proxy(repo.server, socks=True, refuse=True) as proxy:
        outcome = repo.check(env={"ALL_PROXY": proxy.url.replace("http", "socks5")})
    assert outcome.reasons == {"not_evaluated"} and "ALL_PROXY" in outcome.out


def test_the_action_trusts_a_private_ca_for_github_and_names_the_setting_without_it(rig, ca):
    event = opened(rig)
    with Loopback(Front, ca.tls) as front:
        front.target = ("127.0.0.1", urlsplit(rig.hub.url).port)
        without = rig.run(event, env={"GITHUB_API_URL": front.url})
        trusted = rig.run(event, env={"GITHUB_API_URL": front.url, "REQUESTS_CA_BUNDLE": ca.file})
    assert without.code == 2 and "SSL_CERT_FILE" in without.log and "Re-run the job" not in without.log
    assert trusted.code == 0
