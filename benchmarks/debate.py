"""A full analysis of 100 KB with the critic and two rounds, with a model's latency and a provider's cache."""

from collections.abc import Iterator

from benchmarks import scripts
from benchmarks.peer import billed
from benchmarks.timing import Row, Sample, timed
from benchmarks.workbench import Workbench, forget, plan, sources
from tests.support.project import Repo

# A hosted model takes several times as long, which would only make our share of the time smaller.
_FIRST_TOKEN, _WRITING, _TOKENS = 1.0, 6.0, 3000
_PROVIDERS = {"anthropic": "claude-opus-5-5", "openai": "gpt-6.2-sol"}


def measure(bench: Workbench) -> Iterator[Row]:
    evidence = [sources(100, skip=3 * number) for number in range(10)]
    files = {f"{number}/{path}": text for number, each in enumerate(evidence) for path, text in each.items()}
    plans = {
        f"antemortem/{number}.md": plan([f"{number}/{path}" for path in each], number=number, paragraphs=10)
        for number, each in enumerate(evidence)
    }
    with bench.repo(files | plans) as repo:
        repo.answer = scripts.realistic
        repo.env |= {"OPENAI_BASE_URL": f"{repo.server.url}/v1", "OPENAI_API_KEY": "key"}
        repo.env |= {"ANTEMORTEM_OPENAI_API": "responses"}
        server = repo.server
        server.latency, server.token_delay, server.output_tokens = _FIRST_TOKEN, _WRITING / _TOKENS, _TOKENS
        for provider in _PROVIDERS:
            one = _check(bench, repo, provider, list(plans)[:1])
            yield from _one_plan(repo, provider, one)
            ten = _check(bench, repo, provider, list(plans))
            share = ten.seconds / one.seconds
            yield Row(f"Ten plans, {provider}", f"{ten}: {share:.2f}x the time of one", "at most 1.5x", share <= 1.5)


def _check(bench: Workbench, repo: Repo, provider: str, plans: list[str]) -> Sample:
    forget(repo)
    repo.server.prompts.clear()
    repo.server.cache = type(repo.server.cache)()
    flags = ["--critic", "--provider", provider, "--model", _PROVIDERS[provider]]
    return timed([bench.ours / "antemortem", "check", *plans, *flags], repo.root, repo.env)


def _one_plan(repo: Repo, provider: str, took: Sample) -> Iterator[Row]:
    """The critical path is a first pass and two rounds. Waiting for the cache counts against us, as start-up does."""
    calls = [prompt for prompt in repo.server.prompts if prompt.usage.output]
    assert len(calls) == 14, len(calls)
    uncached = sum(each.usage.input + each.usage.cache_read + each.usage.cache_write for each in calls)
    saving = uncached / billed(repo.server.prompts)
    figure = f"{billed(repo.server.prompts):,.0f} tokens against {uncached:,} uncached: {saving:.1f}x less"
    yield Row(f"Billed input, {provider}", figure, "5x less", saving >= 5)
    call = _FIRST_TOKEN + _WRITING
    over, faster = took.seconds / (3 * call) - 1, len(calls) * call / took.seconds
    figure = f"{took.seconds:.1f} s: {over:.0%} over the critical path, {faster:.1f}x faster than in sequence"
    yield Row(f"Wall time, {provider}", figure, "within 15%, 3x faster", over <= 0.15 and faster >= 3)
