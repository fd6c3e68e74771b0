import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from jwt import PyJWKClient, PyJWKClientConnectionError

now = 0
time.monotonic = lambda: now


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(server.answer[0])
        self.end_headers()
        self.wfile.write(server.answer[1].encode())


def say(name, happened):
    print(name, str(bool(happened)).lower())


def keys(*ids):
    return 200, json.dumps({"keys": [{"kty": "oct", "k": "c2VjcmV0", "kid": kid} for kid in ids]})


def failure(client, kid="a"):
    try:
        client.get_signing_key(kid)
    except Exception as error:
        return error
    return None


def outage(answer):
    """A client whose set has just run out, and a provider that now gives this answer."""
    global now
    server.answer = keys("a")
    client = PyJWKClient(url, lifespan=10, stale_if_error=100)
    client.get_signing_key("a")
    now += 20
    server.answer = answer
    return client


server = HTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}"

server.answer = 503, ""
say("t1", not isinstance(failure(PyJWKClient(url, stale_if_error=100)), PyJWKClientConnectionError))
say("t2", failure(outage((503, ""))))
say("t3", isinstance(failure(outage((200, "<html>"))), ValueError))
with socket.create_server(("127.0.0.1", 0)) as silent:
    client = PyJWKClient(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.2, stale_if_error=100)
    say("t4", not isinstance(failure(client), PyJWKClientConnectionError) or not PyJWKClient(url).timeout)
client = outage((503, ""))
failure(client)
server.answer = keys("a", "b")
say("t5", failure(client, "b"))

withdrawn = failure(outage(keys("b")))
client = outage((503, ""))
served = not failure(client)
now += 100
say("works", withdrawn and served and failure(client))
