"""A loopback GitHub over a real git repository. It holds requests and replies to GitHub's OpenAPI description.

    with GitHub(tmp_path / "hub", {"shop/cart.py": SOURCE}) as hub:
        pull = hub.open_pull({"antemortem/plan.md": PLAN})
        result = Step(hub, pull.event(), {"api-key": "k"}).run()      # from runner.py
        pull.push({"README.md": "..."})
        hub.checks, hub.annotations, pull.comments, hub.requests

Leaving the block fails if anything broke the description.
"""

import json
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.fake_github import contract, graphql
from tests.support.fake_github.events import FORK, Pull, raise_event
from tests.support.fake_github.git import Repository
from tests.support.fake_github.routes import ROUTES, Refusal, Reply, account

WRITE = {"actions": "read", "checks": "write", "contents": "read", "pull-requests": "write"}
READ = dict.fromkeys(WRITE, "read")


@dataclass(frozen=True)
class Token:
    permissions: dict
    app: str | None
    login: str

    def allows(self, need):
        scope, level = need.split(": ")
        return self.permissions.get(scope) in ("write", level)


@dataclass
class Request:
    operation: str
    path: str
    route: dict
    query: dict
    body: object
    token: Token | None
    headers: dict

    @property
    def repository(self):
        return f"{self.route['owner']}/{self.route['repo']}" if "repo" in self.route else None


class GitHub:
    """`prefix="/api/v3"` makes it an Enterprise Server. `validate=False` keeps validation out of timings."""

    repository = "acme/shop"
    repository_id = 4242
    hourly_budget = 1000
    creations_a_minute = 80
    page_size = 100
    tree_limit = 100_000

    def __init__(self, folder, files=None, *, prefix="", validate=True):
        self.folder, self.prefix, self.validate = Path(folder), prefix, validate
        self.git = Repository(self.folder / "repository.git")
        self.git.commit("refs/heads/main", None, {"README.md": "# Shop\n", **(files or {})})
        self.pulls, self.checks, self.events, self.requests, self.violations = {}, [], [], [], []
        self.collaborators, self.environment_reviews, self.annotations = {}, {}, defaultdict(list)
        self.reactions, self.reruns, self.edits = defaultdict(set), [], {}
        self.next_id = count(1000).__next__
        self._tokens, self._hooks, self._creations = {}, defaultdict(list), []
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.origin + prefix

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self._server.shutdown()
        self._server.server_close()
        assert kind or not self.violations, self.violations

    def tip(self, branch="main"):
        return self.git.resolve(f"refs/heads/{branch}")

    def commit(self, files, branch="main"):
        return self.git.commit(f"refs/heads/{branch}", self.tip(branch) or self.tip(), files)

    def open_pull(self, files, **options):
        pull = Pull(self, files, **options)
        self.pulls[pull.number] = pull
        return pull

    def dispatch(self, branch="main"):
        return self.event("workflow_dispatch", branch)

    def event(self, name, branch="main"):
        payload = {**contract.example_event(name), "ref": f"refs/heads/{branch}"}
        return raise_event(self, name, payload, self.tip(branch), payload["ref"])

    def token(self, permissions=WRITE, *, app="github-actions", user=None):
        """An installation token of `app`, or with `user` a personal one."""
        secret = f"ghs_loopback{self.next_id()}"
        self._tokens[secret] = Token(permissions, None if user else app, user or f"{app}[bot]")
        return secret

    def add_check(self, name, head, *, app="github-actions", repository=None):
        number = self.next_id()
        owner = {"owner": account(app), "permissions": {}, "events": [], "slug": app, "id": 1, "node_id": ""}
        texts = dict.fromkeys(("name", "description", "external_url", "html_url", "created_at", "updated_at"), "")
        url = f"{self.url}/repos/{repository or self.repository}/check-runs/{number}"
        run = contract.shaped("check-run", id=number, name=name, head_sha=head, url=url, app={**owner, **texts})
        self.checks.append(run)
        return run

    def review_environment(self, event, name, state="approved", login="maintainer"):
        review = {"environments": [{"name": name}], "state": state, "user": account(login), "comment": ""}
        self.environment_reviews.setdefault(event.run_id, []).append(review)

    def on(self, operation, hook, *, times=1, after=False):
        """Calls `hook()` for the next requests of an operation, before or `after` they take effect."""
        self._hooks[operation, after] += [hook] * times

    def fail(self, operation, status, message="Server Error", *, headers=None, errors=None, **when):
        def refuse():
            raise Refusal(status, message, headers, errors)

        self.on(operation, refuse, **when)

    def count(self, operation):
        return sum(request.operation == operation for request in self.requests)

    def answer(self, method, target, headers, data):
        url = urlsplit(target)
        if url.path.startswith("/codeload/"):
            commit = url.path.rpartition("/")[2]
            return Reply(200, self.git.git("archive", "--format=tar.gz", f"--prefix=acme-shop-{commit[:7]}/", commit))
        name, route = contract.route(method, unquote(url.path).removeprefix(self.prefix))
        if (method, url.path) == ("POST", self.prefix.removesuffix("/v3") + "/graphql"):
            name = graphql.NAME
        elif not name or not url.path.startswith(self.prefix):
            self.violations.append(f"{method} {url.path} is no operation")
            return Refusal(404, "Not Found").reply
        token = self._tokens.get(headers.get("Authorization", "").rpartition(" ")[2])
        request = Request(name, url.path, route, dict(parse_qsl(url.query)), json.loads(data or "null"), token, headers)
        with self._lock:
            self.requests.append(request)
            try:
                self._admit(request)
                return self._perform(request)
            except Refusal as refusal:
                return refusal.reply

    def _admit(self, request):
        if not request.token:
            raise Refusal(401, "Bad credentials")
        if len(self.requests) > self.hourly_budget:
            headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 3600)}
            raise Refusal(403, "API rate limit exceeded for installation.", headers)
        if request.repository not in (None, self.repository, FORK):
            raise Refusal(404, "Not Found")
        if (need := ROUTES[request.operation][1]) and not request.token.allows(need):
            raise Refusal(403, "Resource not accessible by integration")
        if request.operation == graphql.NAME:
            return
        if request.body:
            self._creations = [moment for moment in self._creations if moment > time.time() - 60]
            if len(self._creations) >= self.creations_a_minute:
                raise Refusal(403, "You have exceeded a secondary rate limit.", {"retry-after": "60"})
            self._creations.append(time.time())
        if self.validate and (errors := contract.request_errors(request.operation, request.query, request.body)):
            self.violations.append(f"request to {request.operation}: {errors}")
            raise Refusal(422, "Invalid request.")

    def _perform(self, request):
        self._run_hook(request.operation, after=False)
        reply = ROUTES[request.operation][0](self, request)
        described = self.validate and request.operation != graphql.NAME
        if described and (errors := contract.reply_errors(request.operation, reply.status, reply.body)):
            self.violations.append(f"reply to {request.operation}: {errors}")
        self._run_hook(request.operation, after=True)
        return reply

    def _run_hook(self, operation, after):
        if hooks := self._hooks[operation, after]:
            hooks.pop(0)()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.hub.answer(self.command, self.path, self.headers, data)
        raw = isinstance(reply.body, bytes)
        body = reply.body if raw else json.dumps(reply.body).encode()
        kind = "application/x-gzip" if raw else "application/json; charset=utf-8"
        try:
            self.send_response(reply.status)
            for name, value in {"Content-Type": kind, "Content-Length": str(len(body)), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            self.close_connection = True

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
