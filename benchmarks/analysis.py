"""A first analysis of 100 KB, with a model's latency and a provider's cache."""

from collections.abc import Iterator

from benchmarks import scripts
from benchmarks.peer import billed
from benchmarks.timing import Row, Sample, timed
from benchmarks.workbench import MODELS, Workbench, forget, library, plan, sources
from tests.support.project import Repo

# A hosted model takes several times as long, which would only make our share of the time smaller.
_FIRST_TOKEN, _WRITING, _TOKENS = 1.0, 6.0, 3000
# The script, further flags, the calls, and how many of them have to follow each other.
_CASES = {
    "no lookups": (scripts.answer, [], 5, 1),
    "lookups and the critic": (scripts.after_lookups, ["--critic"], 11, 3),
}


def measure(bench: Workbench) -> Iterator[Row]:
    evidence = [sources(100, skip=3 * number) for number in range(10)]
    files = {f"{number}/{path}": text for number, each in enumerate(evidence) for path, text in each.items()}
    plans = {
        f"antemortem/{number}.md": plan([f"{number}/{path}" for path in each], number=number, paragraphs=10)
        for number, each in enumerate(evidence)
    }
    with bench.repo(files | plans | library()) as repo:
        repo.env |= {"OPENAI_BASE_URL": f"{repo.server.url}/v1", "OPENAI_API_KEY": "key"}
        repo.env |= {"ANTEMORTEM_OPENAI_API": "responses"}
        server = repo.server
        server.latency, server.token_delay, server.output_tokens = _FIRST_TOKEN, _WRITING / _TOKENS, _TOKENS
        for provider, model in MODELS.items():
            for case, (repo.answer, more, calls, in_sequence) in _CASES.items():
                flags = ["--provider", provider, "--model", model, *more]
                one = _check(bench, repo, next(iter(plans)), *flags)
                assert len(server.prompts) == calls, [prompt.kind for prompt in server.prompts]
                yield from _one_plan(repo, f"{provider}, {case}", one, in_sequence)
                if not more:
                    ten = _check(bench, repo, *plans, *flags)
                    share = ten.seconds / one.seconds
                    figure = f"{ten}: {share:.2f}x the time of one"
                    yield Row(f"Ten plans, {provider}", figure, "at most 1.5x", share <= 1.5)


def _check(bench: Workbench, repo: Repo, *arguments: str) -> Sample:
    forget(repo)
    repo.server.prompts.clear()
    repo.server.cache = type(repo.server.cache)()
    return timed([bench.ours / "antemortem", "check", *arguments], repo.root, repo.env)


def _one_plan(repo: Repo, case: str, took: Sample, in_sequence: int) -> Iterator[Row]:
    """Waiting for the cache counts against us, as start-up does."""
    usage, paid = repo.server.usage, billed(repo.server.prompts)
    uncached = usage.input + usage.cache_read + usage.cache_write
    yield Row(f"Billed input, {case}", f"{paid:,.0f} tokens against {uncached:,} uncached: {uncached / paid:.1f}x less")
    critical_path = in_sequence * (_FIRST_TOKEN + _WRITING)
    over = took.seconds / critical_path - 1
    figure = f"{took.seconds:.1f} s: {over:.0%} over the critical path of {critical_path:.0f} s"
    yield Row(f"Wall time, {case}", figure, "within 15%", over <= 0.15)
