"""What the test server bills, by the providers' documented rules, for the requests that we build."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from antemortem_action.errors import SetupError
from tests.support.fake_model.calls import ANSWER, SETUPS, ask, closed, model_at, request
from tests.support.fake_model.server import Fault, ModelServer

caching = pytest.mark.parametrize("setup", ["anthropic", "responses", "azure"])


def bills(setup, *requests):
    with ModelServer(lambda prompt: ANSWER) as server:
        model = model_at(server.url, setup)
        for each in requests:
            ask(model, each)
    return [prompt.usage for prompt in server.prompts]


@caching
def test_calls_released_by_the_first_read_what_it_wrote_while_it_is_still_answering(setup):
    released = threading.Event()
    script = [Fault.STALLS]
    with (
        ThreadPoolExecutor(5) as pool,
        ModelServer(lambda _: script.pop() if script else ANSWER, latency=0.05) as server,
    ):
        model = model_at(server.url, setup)
        first = pool.submit(ask, model, on_cached=released.set)
        assert released.wait(20)
        list(pool.map(lambda number: ask(model, request(f"Task {number}")), range(4)))
        assert not first.done()
        written, *later = [prompt.usage for prompt in server.prompts]
        server.released.set()
        first.result()
    assert written.cache_write > 2000
    assert [(usage.cache_read, usage.cache_write) for usage in later] == [(written.cache_write, 0)] * 4


@caching
def test_calls_that_start_together_all_pay_for_the_write(setup):
    together = threading.Barrier(3, timeout=20)
    with ModelServer(lambda prompt: {"place": together.wait()}) as server, ThreadPoolExecutor(3) as pool:
        model = model_at(server.url, setup)
        list(pool.map(lambda _: ask(model), range(3)))
    assert server.usage.cache_read == 0


@caching
def test_another_plan_on_the_same_files_writes_only_the_plan(setup):
    first, second = bills(setup, request(), request(plan="Another plan."))
    assert second.cache_write < 10 < second.cache_read < first.cache_write


@caching
def test_another_schema_reads_nothing(setup):
    assert bills(setup, request(), request(schema=closed()))[1].cache_read == 0


@caching
def test_a_short_prefix_is_not_cached(setup):
    assert bills(setup, request(files="x"))[0].cache_write == 0
    assert not model_at("http://127.0.0.1", setup).caches(300)
    assert model_at("http://127.0.0.1", setup).caches(30_000)


@pytest.mark.parametrize("setup", SETUPS)
def test_without_cache_no_write_is_paid_for(setup):
    assert bills(setup, request(cache=False))[0].cache_write == 0


@pytest.mark.parametrize(("setup", "cache"), [("chat", True), ("gemini", True), ("ollama", True), ("anthropic", False)])
def test_where_waiting_gains_nothing_others_are_released_before_the_request(setup, cache):
    order = []
    with ModelServer(lambda prompt: order.append("asked") or ANSWER) as server:
        ask(model_at(server.url, setup), request(cache=cache), on_cached=lambda: order.append("released"))
    assert order == ["released", "asked"]


def test_a_first_call_that_fails_does_not_say_that_the_cache_is_written():
    released = threading.Event()
    with ModelServer(lambda prompt: Fault.BAD_KEY) as server, pytest.raises(SetupError):
        ask(model_at(server.url), on_cached=released.set)
    assert not released.is_set()
