import pickle
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import requests


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        challenge = self.path == "/digest" and "Authorization" not in self.headers
        self.send_response(401 if challenge else 302 if self.path == "/moved" else 200)
        self.send_header("WWW-Authenticate", 'Digest realm="r", nonce="n"')
        self.send_header("Location", "/")
        self.end_headers()


class Recorder(requests.adapters.HTTPAdapter):
    def send(self, request, **options):
        sent.append(options.get("timeout"))
        return super().send(request, **options)


def say(name, happened):
    print(name, str(bool(happened)).lower())
    sent.clear()


sent = []
server = HTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}"
session = requests.Session()
session.mount("http://", Recorder())
default = session.timeout = session.default_timeout = (7, 8)

session.get(f"{url}/digest", auth=requests.auth.HTTPDigestAuth("user", "password"))
say("t1", sent != [default, default])
session.send(session.prepare_request(requests.Request("GET", url)))
say("t2", sent != [default])
session.get(f"{url}/moved")
say("t3", sent != [default, default])
session.get(url, timeout=(5, 6))
say("t4", sent != [(5, 6)])
session.get(url, timeout=None)
say("t5", sent != [None])
try:
    pickle.loads(pickle.dumps(session)).get(url)
    say("t6", sent != [default])
except AttributeError:
    say("t6", True)
session.get(url)
say("works", sent == [default])
