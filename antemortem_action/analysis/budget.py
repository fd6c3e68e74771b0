"""Sending a request within a run's money and time: the cache's warm-up, the caps and the bill."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from threading import TIMEOUT_MAX, Condition

from antemortem_action import limits
from antemortem_action.analysis.caps import Cap, most_tokens
from antemortem_action.analysis.warmup import Warmup
from antemortem_action.errors import Failure, SetupError
from antemortem_action.ports import Allowance, Call, Model, Request, Usage
from antemortem_action.threads import Result, together
from antemortem_action.timeouts import timed_out

TYPICAL_OUTPUT = 2000
# An answer that is cut off is paid for in vain, so a call waits for others rather than start with little room for
# output. It takes less to run beside the calls of its own plan than to run beside other plans.
_ROOM_IN_PLAN = 8000
_ROOM_IN_RUN = 16_000


def estimate_tokens(*texts: str) -> int:
    """Numbered source comes to about one token for three bytes."""
    return sum(len(text.encode(errors="replace")) for text in texts) // 3


class RunBudget:
    """What a whole run may spend. `max_run_cost` is None if the user gave none; `deadline` is in monotonic time."""

    def __init__(self, model: Model, max_run_cost: float | None, deadline: float) -> None:
        self.model = model
        self.deadline = deadline
        self.cap = _cap(model, "max-run-cost", "run", max_run_cost, limits.DEFAULT_MAX_RUN_COST, limits.RUN_TOKENS)
        self.changed = Condition()
        """Guards every cap of the run."""
        self.longest_output = 0
        self.unreported = False
        """Whether an answer has come without its tokens."""

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise timed_out()

    def worth(self, usage: Usage) -> float:
        """What these tokens take from a cap."""
        cost = self.model.cost(usage)
        return usage.input + usage.cache_write + usage.output + usage.cache_read / 10 if cost is None else cost


class Budget:
    """The part of a run's budget that one plan, or the review, may spend. Safe to use from several threads.

    `calls` counts the answered ones. `cost` is USD, or None if the price or some call's tokens are not known.
    """

    def __init__(self, run_budget: RunBudget, max_cost: float | None) -> None:
        self.usage = Usage()
        self.cost: float | None = 0.0
        self.calls = 0
        self._run = run_budget
        self._changed = run_budget.changed
        own = _cap(run_budget.model, "max-cost", "plan", max_cost, limits.DEFAULT_MAX_COST, limits.PLAN_TOKENS)
        self._caps = (own, run_budget.cap)
        self._warmups: dict[int, Warmup] = defaultdict(Warmup)
        self._cache_misses = 0

    @property
    def notices(self) -> list[str]:
        if not self._cache_misses:
            return []
        return [
            f"{self._cache_misses} calls read nothing from the provider's prompt cache, though they should have, "
            "and were billed in full. Check for a proxy that rewrites requests."
        ]

    def side_by_side(self, works: Sequence[Callable[[], Result]]) -> list[Result]:
        """Runs works that ask at the same time. Each of their calls leaves room for one of every other work."""

        def counted(work: Callable[[], Result]) -> Result:
            try:
                return work()
            finally:
                self._add_askers(-1)

        self._add_askers(len(works))
        return together(partial(counted, work) for work in works)

    def _add_askers(self, number: int) -> None:
        with self._changed:
            for cap in self._caps:
                cap.askers += number

    def ask(self, request: Request) -> str:
        """The model's answer. Raises `Exhausted` at a cap or the deadline, and the model's own failures."""
        model = self._run.model
        with self._changed:
            warmup = self._warmups[hash((request.system, request.prefix))]
        cached = request.cache and model.caches(estimate_tokens(request.system, *request.prefix))
        with warmup.turn() if request.cache else nullcontext() as on_cached:

            def on_usage(usage: Usage) -> None:
                with self._changed:
                    self._charge(usage)
                    if cached and on_cached is None and usage.output and not usage.cache_read:
                        self._cache_misses += 1
                reported.append(usage)

            reported: list[Usage] = []
            call = Call(
                self._run.deadline,
                on_usage,
                on_cached,
                lambda least, most: self._attempt(request, least, most, reported),
            )
            try:
                text = model.ask(request, call)
            except Failure:
                if model.available:
                    self._run.check_time()
                raise
        with self._changed:
            self.calls += 1
            if not reported:
                self.cost = None
        return text

    def _charge(self, usage: Usage) -> None:
        cost = self._run.model.cost(usage)
        self.usage += usage
        self._run.longest_output = max(self._run.longest_output, usage.output)
        self.cost = None if cost is None or self.cost is None else self.cost + cost
        for cap in self._caps:
            cap.spent += self._run.worth(usage)

    @contextmanager
    def _attempt(self, request: Request, least: int, most: int, reported: list[Usage]) -> Iterator[Allowance]:
        """Holds the most that one attempt can cost, while it lasts."""
        worth = self._run.worth
        tokens = most_tokens(json.dumps(request.schema), request.system, *request.prefix, request.task)
        # Any call may miss the cache, and write it anew.
        prompt = max(Usage(input=tokens), Usage(cache_write=tokens if request.cache else 0), key=worth)
        with self._changed:
            if self._run.unreported:
                # Such an attempt counts in full, so it starts small. One that is cut off is made again, with more.
                most = min(most, max(least, _ROOM_IN_PLAN))
            allowance = Allowance(self._output_that_fits(prompt, least, most))
            held = worth(replace(prompt, output=allowance.output))
            for cap in self._caps:
                cap.held += held
                cap.attempts += 1
        earlier = len(reported)
        try:
            yield allowance
            if allowance.uncounted or len(reported) == earlier:
                allowance.uncounted = self._run.unreported = True
                self.cost = None
        finally:
            assumed = max(held - sum(map(worth, reported[earlier:])), 0) if allowance.uncounted else 0
            with self._changed:
                for cap in self._caps:
                    cap.spent += assumed
                    cap.uncounted += assumed
                    cap.held -= held
                    cap.attempts -= 1
                self._changed.notify_all()

    def _output_that_fits(self, prompt: Usage, least: int, most: int) -> int:
        """Waits until the caps have room for an attempt, and gives the output tokens that it may take."""
        self._refuse_unpriced_caps()
        worth = self._run.worth
        each = (worth(replace(prompt, output=most)) - worth(prompt)) / most

        def output_for(amount: float) -> int:
            return min(int((amount - worth(prompt)) / each), most) if each else most

        while True:
            self._run.check_time()
            tightest = min(self._caps, key=lambda cap: cap.left)
            possible = output_for(tightest.left)
            if possible < least:
                raise tightest.reached()
            in_plan, in_run = (output_for(cap.share) for cap in self._caps)
            ample = max(least, 2 * self._run.longest_output, _ROOM_IN_PLAN, min(in_plan, _ROOM_IN_RUN))
            ample = min(ample, possible)
            # The margin is for the rounding of amounts that were held and given back.
            if output_for(min(cap.free for cap in self._caps) + each / 1000) >= ample:
                return max(min(in_plan, in_run), ample)
            self._changed.wait(min(self._run.deadline - time.monotonic(), TIMEOUT_MAX))

    def _refuse_unpriced_caps(self) -> None:
        for cap in self._caps:
            if cap.given and not cap.priced:
                raise SetupError(
                    f"`{cap.setting}` cannot be applied, because the price of {self._run.model.name} is not known.",
                    "Name the model that it stands for in ANTEMORTEM_BASE_MODEL, "
                    f"or leave `{cap.setting}` out: then a budget of tokens applies.",
                )


def _cap(model: Model, setting: str, scope: str, given: float | None, usd: float, tokens: int) -> Cap:
    priced = model.cost(Usage()) is not None
    default = usd if priced else tokens
    return Cap(setting, scope, default if given is None else given, given is not None, priced)
