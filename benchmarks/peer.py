"""Beside the `antemortem` package, on its own jobs."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from antemortem_action.ports import Usage
from benchmarks import scripts
from benchmarks.timing import Row, Sample, medians, timed
from benchmarks.workbench import MODELS, PLAN, Workbench, forget, megabytes, plans, sources
from tests.support import answers
from tests.support.fake_model.server import Prompt
from tests.support.project import Repo

PEER = "antemortem==0.11.2"


def billed(prompts: Sequence[Prompt]) -> float:
    """Input in tokens at full price. The default model bills a cache write at 1.25, and a read at 0.05."""
    usage = sum((prompt.usage for prompt in prompts), Usage())
    return usage.input + 1.25 * usage.cache_write + 0.05 * usage.cache_read


def measure(bench: Workbench) -> Iterator[Row]:
    for kilobytes in (64, 640):
        files = sources(kilobytes)
        with bench.repo(files | plans(list(files), 100)) as repo:
            repo.answer = _either
            repo.env |= {"OPENAI_BASE_URL": f"{repo.server.url}/v1", "OPENAI_API_KEY": "key"}
            yield from _run(bench, repo, f"{kilobytes} KB")
            if kilobytes == 64:
                yield from _lint(bench, repo)
    ours, peer = (megabytes(folder.parent / "lib") for folder in (bench.ours, bench.install(PEER)))
    yield Row(
        "Installed size", f"{ours:.0f} MB against {peer:.0f} MB: {ours / peer:.2f}x", "at most 0.4x", ours <= 0.4 * peer
    )


def _either(prompt: Prompt) -> object:
    """The same findings, in our format or in the peer's."""
    if "\nAnswer kind: " in prompt.task:
        return scripts.answer(prompt)
    if "<first_pass>" in prompt.task:
        return {"critic_results": [{"finding_id": key, "status": "CONFIRMED"} for key in ("t1", "t2")]}
    shared = {"citation": re.search(r'<file path="([^"]+)"', prompt.task)[1] + ":1", "note": scripts.NOTE}
    real = {"label": "REAL", "severity": "medium", "remediation": answers.REMEDY}
    labels = [{"id": f"t{number}", **shared, **(real if number < 3 else {"label": "GHOST"})} for number in range(1, 7)]
    return {"classifications": labels}


def _cold(repo: Repo, *command: object) -> Sample:
    forget(repo)
    (repo.root / PLAN).with_suffix(".json").unlink(missing_ok=True)
    return timed(command, repo.root, repo.env)


def _run(bench: Workbench, repo: Repo, size: str) -> Iterator[Row]:
    programs = [folder / "antemortem" for folder in (bench.ours, bench.install(PEER))]
    for provider, model in MODELS.items():
        flags = ["run", PLAN, "--repo", ".", "--provider", provider, "--model", model]
        ours, peer = medians(*(partial(_cold, repo, program, *flags) for program in programs))
        faster, memory = peer.seconds / ours.seconds, ours.megabytes / peer.megabytes
        yield Row(
            f"`run`, {size}, {provider}",
            f"{ours} against {peer}: {faster:.1f}x faster, {memory:.2f}x the memory",
            "4x faster, 0.6x",
            faster >= 4 and memory <= 0.6,
        )
    bills = []
    for program in programs:
        repo.server.prompts.clear()
        repo.server.cache = type(repo.server.cache)()
        _cold(repo, program, "run", PLAN, "--critic", "--provider", "anthropic", "--model", MODELS["anthropic"])
        assert len(repo.server.prompts) == 2
        bills.append(billed(repo.server.prompts))
    share = bills[0] / bills[1]
    figure = f"{bills[0]:,.0f} against {bills[1]:,.0f} tokens: {share:.2f}x"
    yield Row(f"`run --critic`, {size}, billed input", figure, "at most 0.8x", share <= 0.8)


def _lint(bench: Workbench, repo: Repo) -> Iterator[Row]:
    every = [f"antemortem/plan-{number}.md" for number in range(100)]
    ours, peer = (partial(_cold, repo, folder / "antemortem", "lint") for folder in (bench.ours, bench.install(PEER)))
    one, theirs, all_at_once = medians(partial(ours, PLAN), partial(peer, PLAN), partial(ours, *every), repeats=15)
    faster = theirs.seconds / one.seconds
    yield Row("`lint`, one plan", f"{one} against {theirs}: {faster:.2f}x faster", "faster", faster > 1)
    in_turn = sum(peer(path).seconds for path in every)
    faster = in_turn / all_at_once.seconds
    figure = f"{all_at_once.seconds:.2f} s against {in_turn:.1f} s for 100 calls: {faster:.0f}x faster"
    yield Row("`lint`, 100 plans", figure, "20x faster", faster >= 20)

    with_report = []
    for folder, path in zip((bench.ours, bench.install(PEER)), every[1:], strict=False):
        timed([folder / "antemortem", "run", path, "--provider", "anthropic"], repo.root, repo.env)
        with_report.append(partial(timed, [folder / "antemortem", "lint", path], repo.root, repo.env))
    one, theirs = medians(*with_report, repeats=15)
    faster = theirs.seconds / one.seconds
    yield Row("`lint`, one plan and its report", f"{one} against {theirs}: {faster:.2f}x faster", "faster", faster > 1)
