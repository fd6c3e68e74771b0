"""What one pull request of eight pushes costs through the Action, beside the first release."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from antemortem_action.llm import prices
from antemortem_action.ports import Usage
from benchmarks import action, released, scripts
from benchmarks.timing import Row
from benchmarks.workbench import MODELS, PLAN, Install, Workbench, change, library, long_plan, modules
from tests.support.fake_model.server import Prompt

# Billed as output on every call, beside the answer.
REASONING_TOKENS = 1000
# Files, and the kilobytes of them, the plan and the diff: the median and the 90th percentile of real changes.
_SIZES = {"median": (12, 102, 15, 38), "large": (52, 664, 57, 221)}
_CODE_PUSHES = 4


@dataclass(frozen=True)
class _Push:
    name: str
    prompts: list[Prompt]

    def cost(self, reasoning: int) -> float:
        thought = Usage(output=reasoning)
        return sum(prices.cost("anthropic", MODELS["anthropic"], each.usage + thought) for each in self.prompts)


def measure(bench: Workbench) -> Iterator[Row]:
    first_release = released.install(bench)
    for size, shape in _SIZES.items():
        ours = _pull_request(bench, shape, bench.action, lambda name: partial(scripts.after_lookups, first="high"))
        theirs = _pull_request(bench, shape, first_release, _released_script)
        for new, old in zip(ours, theirs, strict=True):
            kinds = Counter("lookup" if scripts.is_lookup(each) else each.kind for each in new.prompts)
            made = ", ".join(f"{number} {kind}" for kind, number in kinds.items()) or "no call"
            figure = f"{made}, {new.cost(REASONING_TOKENS):.2f} USD against {len(old.prompts)} calls"
            yield Row(f"{size}: {new.name}", f"{figure}, {old.cost(REASONING_TOKENS):.2f} USD")
        lookups = sum(scripts.is_lookup(each) for push in ours for each in push.prompts)
        calls, before = (sum(len(push.prompts) for push in pushes) for pushes in (ours, theirs))
        figure = f"{calls - lookups} and {lookups} lookups against {before}"
        yield Row(f"{size}: calls", figure, "at most 16, lookups aside", calls - lookups <= 16)
        for reasoning in (REASONING_TOKENS, 0):
            cost, was = (sum(push.cost(reasoning) for push in pushes) for pushes in (ours, theirs))
            figure = f"{cost:.2f} against {was:.2f} USD: {cost / was:.2f}x"
            yield Row(f"{size}: cost, {reasoning} tokens of reasoning a call", figure, "a third", cost <= was / 3)


def _released_script(push: str) -> Callable[[Prompt], object]:
    """One of its six debates ends after the first round."""
    return partial(released.answer, rounds=1 if push == "a spelling fix" else 2)


def _pull_request(
    bench: Workbench, shape: tuple[int, ...], install: Install, script: Callable[[str], Callable]
) -> list[_Push]:
    """Pushes are further apart than a provider's cache lasts. The rebase is over a file that the plan does not name."""
    how_many, kilobytes, plan_kilobytes, diff_kilobytes = shape
    files = modules(how_many, kilobytes)
    plan, code = long_plan(list(files), plan_kilobytes), list(change(files, diff_kilobytes).items())
    pushes = []
    with action.rig_for(bench, files | library()) as rig:
        rig.inputs = {"model": MODELS["anthropic"]}
        pull = rig.hub.open_pull({PLAN: plan})

        def check(name: str, expect: int = 0) -> None:
            rig.model.answer = script(name)
            rig.model.cache = type(rig.model.cache)()
            action.run(rig, pull.event(), install, expect=expect)
            pushes.append(_Push(name, list(rig.model.prompts)))

        check("the plan", expect=4)
        pull.push({PLAN: plan + scripts.GUARD})
        check("the guard")
        for number in range(_CODE_PUSHES):
            pull.push(dict(code[number::_CODE_PUSHES]))
            check(f"code {number + 1}")
        pull.push({PLAN: plan.replace("on call", "on-call", 1) + scripts.GUARD})
        check("a spelling fix")
        rig.hub.commit({"NEWS.txt": "Another change was merged.\n"})
        pull.rebase()
        check("a rebase")
    return pushes
