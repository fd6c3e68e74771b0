"""GitHub's REST API through ghapi: paging, retries, and failures that say what to do."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from json import JSONDecodeError
from operator import attrgetter
from time import sleep
from typing import IO, Any, Self, TypeVar

import httpx2
from ghapi.core import APIError, GhApi
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from antemortem_action import __version__
from antemortem_action.github.failures import Denied, GitHubFailure, Transient, failure
from antemortem_action.network import Network

_CONNECTIONS = 8
_API_VERSION = "2022-11-28"
_ATTEMPTS = 4
_INSISTENT_ATTEMPTS = 9  # The pauses between them add up to a minute.
_LONGEST_WAIT = 300.0

Result = TypeVar("Result")


class Client:
    """Operations are named as ghapi names them, such as `pulls.get`. Safe to call from several threads.

    `requests` counts them by operation.
    """

    def __init__(self, api_url: str, repository: str, token: str, on_wait: Callable[[str], None]) -> None:
        self.repository = repository
        self.requests = Counter[str]()
        owner, _, name = repository.partition("/")
        # With `authenticate`, ghapi would prefer any GITHUB_JWT_TOKEN in the environment to our token.
        self._api = GhApi(owner, name, gh_host=api_url, sync=True, authenticate=False)  # type: ignore[no-untyped-call]
        self._http = httpx2.Client(
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx2.Timeout(30, pool=None),
            transport=Network(os.environ, httpx2.Limits(max_connections=_CONNECTIONS)),
            trust_env=False,
            follow_redirects=True,
        )
        self._http.headers.update({"X-GitHub-Api-Version": _API_VERSION, "User-Agent": f"antemortem/{__version__}"})
        self._api.transport.client = self._http
        self._api.transport.retries = 0
        self._on_wait = on_wait
        self._patient = True
        self._where: dict[str, str] = {}

    def of(self, repository: str) -> Self:
        """The same connections and token, for another repository."""
        other = copy(self)
        other.repository = repository
        other._where = dict(zip(("owner", "repo"), repository.split("/"), strict=True))
        return other

    def hurry(self) -> None:
        """No more waiting: a cancelled job has seconds left."""
        self._patient = False

    def call(self, operation: str, *, object_hook: Callable[[Any], Any] | None = None, **arguments: Any) -> Any:
        """For requests that do no harm when they are repeated. `object_hook` is that of `json.loads`."""
        return self._retried(lambda: self._send(operation, arguments, object_hook)[0])

    def create(self, operation: str, landed: Callable[[], Any], *, insist: bool = False, **arguments: Any) -> Any:
        """For requests that must not take effect twice. Before each retry, `landed` looks for the result.

        With `insist`, server errors are waited out for a minute, and not just for two seconds.
        """
        is_retry = False

        def attempt() -> Any:
            nonlocal is_retry
            if is_retry and (existing := landed()):
                return existing
            is_retry = True
            return self._send(operation, arguments)[0]

        return self._retried(attempt, _INSISTENT_ATTEMPTS if insist else _ATTEMPTS)

    def pages(self, operation: str, key: str | None = None, **arguments: Any) -> Iterator[Any]:
        """Every item of a list. `key` names the list where the reply is an object."""
        request = {**arguments, "per_page": 100, "page": 1}
        more = True
        while more:
            body, more = self._retried(lambda: self._send(operation, request))
            yield from body[key] if key else body
            request["page"] += 1

    def query(self, query: str, **variables: str) -> Any:
        """The data of a GraphQL query, for what REST does not tell."""
        url = f"{self._api.gh_host.removesuffix('/v3')}/graphql"

        def attempt() -> Any:
            with self._requesting("graphql"):
                return self._http.post(url, json={"query": query, "variables": variables}).raise_for_status().json()

        reply = self._retried(attempt)
        if errors := reply.get("errors"):
            if errors[0].get("type") == "FORBIDDEN":
                raise Denied("graphql", errors[0]["message"])
            raise GitHubFailure(f"GitHub refused a query: {errors[0]['message']}", "Re-run the job.")
        return reply["data"]

    def objects(self, asked: Sequence[tuple[str, str]]) -> list[Any]:
        """In one query, the git objects with these ids, each as the GraphQL beside its id selects it."""
        owner, name = self.repository.split("/")
        fields = " ".join(f'o{at}: object(oid: "{sha}") {{ {selection} }}' for at, (sha, selection) in enumerate(asked))
        query = f"query($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        answers = self.query(query, owner=owner, name=name)["repository"]
        return [answers[f"o{at}"] for at in range(len(asked))]

    def download_archive(self, commit: str, target: IO[bytes]) -> None:
        """ghapi holds a whole reply in memory, so this one goes past it."""
        url = f"{self._api.gh_host}/repos/{self.repository}/tarball/{commit}"
        with self._requesting("repos.download_tarball_archive"), self._http.stream("GET", url) as response:
            if response.is_error:
                response.read()
                response.raise_for_status()
            target.writelines(response.iter_bytes())

    def _send(
        self, operation: str, arguments: dict[str, Any], hook: Callable[[Any], Any] | None = None
    ) -> tuple[Any, bool]:
        with self._requesting(operation):
            response = attrgetter(operation)(self._api)(**self._where, **arguments, raw_=True)
            return None if response.status_code == 204 else response.json(object_hook=hook), "next" in response.links

    @contextmanager
    def _requesting(self, operation: str) -> Iterator[None]:
        self.requests[operation] += 1
        try:
            yield
        except (APIError, httpx2.HTTPError) as error:
            raise failure(operation, getattr(error, "response", None), error) from error
        except (JSONDecodeError, UnicodeDecodeError) as error:
            raise GitHubFailure(
                f"GitHub's reply to {operation} is not JSON.", "Check GITHUB_API_URL and any proxy before it."
            ) from error

    def _retried(self, attempt: Callable[[], Result], attempts: int = _ATTEMPTS) -> Result:
        def stop(state: RetryCallState) -> bool:
            return not self._patient or state.attempt_number >= attempts or _wait(state) > _LONGEST_WAIT

        return Retrying(
            retry=retry_if_exception_type(Transient), wait=_wait, stop=stop, sleep=self._sleep, reraise=True
        )(attempt)

    def _sleep(self, seconds: float) -> None:
        if seconds >= 5:
            self._on_wait(f"Waiting {seconds:.0f} s for GitHub.")
        while seconds > 0 and self._patient:  # A cancel ends the pause.
            sleep(min(seconds, 1))
            seconds -= 1


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, Transient)
    return error.wait if error.exact else error.wait * 2.0 ** (state.attempt_number - 1)
