"""What earlier reviews of a pull request or branch found, and what this one hands on to the next."""

from collections.abc import Collection, Mapping, Sequence

from antemortem_action.analysis import prompts
from antemortem_action.analysis.ask import Asker
from antemortem_action.analysis.material import Material
from antemortem_action.digest import digest
from antemortem_action.evidence.citation import Citation
from antemortem_action.evidence.diff import Diff
from antemortem_action.evidence.lookups import LookupResult
from antemortem_action.risks.history import lasting
from antemortem_action.risks.match import bare, twin_of
from antemortem_action.risks.model import Risk, Ruling
from antemortem_action.risks.rulings import gravity
from antemortem_action.store.memory import Memory
from antemortem_action.store.record import ReviewState

# What the plan says about a risk is read from the plan on every run.
_WITHOUT_THE_PLAN = {"guard": None, "refused_guard": None, "refusal": "", "closed": None, "label": "NEW"}


class ReviewHistory:
    """`state` is the stored one. With `same_diff`, it is about today's diff, and its lookups still find the same."""

    def __init__(self, asker: Asker, material: Material, diff: Diff) -> None:
        self._material = material
        self._diff = diff
        self._basis = digest(prompts.version(), diff.digest, asker.follow)[:16]
        self.state = self._joined(asker.memory)
        self.same_diff = self.state.basis == self._basis and material.finds(self.state.lookups)

    @property
    def risks(self) -> list[Risk]:
        """Those that go on: the high ones, and while the diff is the same also the others."""
        return self.state.risks if self.same_diff else lasting(self.state.risks)

    @property
    def rulings(self) -> dict[str, Ruling]:
        """Those that still hold, with today's line numbers."""
        stored = self.state.rulings if self.same_diff else {}
        return {key: now for key, was in stored.items() if (now := self._moved(was))}

    def has_searched(self, plans: Collection[str]) -> bool:
        """Whether this diff was searched for new risks, with the plans that have these first paths."""
        return self.same_diff and set(plans) <= set(self.state.plans)

    def once_high(self, risk: Risk) -> Risk | None:
        """The risk as it was stored, if a review ever found it high in the code."""
        twin = twin_of(risk, self.state.risks)
        return twin if twin and twin.severity == "high" else None

    def open_ruling(self, risk: Risk) -> Ruling | None:
        """The last ruling, if it found the risk high in the code, with those of its quotes that stand."""
        earlier = self.once_high(risk)
        if not (earlier and earlier.review and earlier.in_code):
            return None
        evidence = [now for citation in earlier.review.evidence if (now := self._relocated(citation))]
        return earlier.review.model_copy(update={"evidence": evidence})

    def cause_stands(self, risk: Risk) -> bool:
        """Whether the head still has a changed line in which the last review found the risk."""
        earlier = self.once_high(risk)
        cause = self.state.causes.get(bare(earlier.statement), []) if earlier and earlier.in_code else []
        return any(map(self._relocated, cause))

    def next_state(
        self, risks: Sequence[Risk], rulings: Mapping[str, Ruling], plans: Collection[str], read: Sequence[LookupResult]
    ) -> ReviewState:
        """What to store, once these `risks` have their `rulings`. `read` is what the review looked up."""
        kept = self.state if self.same_diff else ReviewState()
        found = [risk for risk in risks if risk.origin == "review" or self.once_high(risk) or _high_in_code(risk)]
        lookups = dict(kept.lookups) | {result.lookup: result.digest for result in read if not result.refused}
        return ReviewState(
            basis="" if any(risk.unverified and risk.origin == "review" for risk in risks) else self._basis,
            plans=sorted({*kept.plans, *plans}),
            risks=list(map(self._as_stored, found)),
            rulings=dict(rulings),
            causes={bare(risk.statement): self._cause(risk.review) for risk in found if risk.review},
            passed=sorted({*self.state.passed, *self._diff.line_keys()}),
            lookups=list(lookups.items()),
        )

    def _joined(self, memory: Memory) -> ReviewState:
        """Several are current after a matrix, or in a merge group. Those about this very diff complete each other."""
        whole = ReviewState()
        for record in memory.earlier:
            state = record.review or ReviewState()
            whole.risks += [risk for risk in state.risks if not twin_of(risk, whole.risks)]
            whole.causes |= state.causes
            whole.passed = sorted({*whole.passed, *state.passed})
            if state.basis == self._basis and record in memory.reusable:
                whole.basis = state.basis
                whole.plans += state.plans
                whole.lookups += state.lookups
                for key, ruling in state.rulings.items():
                    whole.rulings[key] = max(whole.rulings.get(key, ruling), ruling, key=gravity)
        whole.risks = [risk for risk in whole.risks if not self._in_base(whole.causes.get(bare(risk.statement), []))]
        return whole

    def _as_stored(self, risk: Risk) -> Risk:
        """A plan's risk is remembered by what the review quoted, since the plan's own quotes may be of a GHOST."""
        stored = risk.model_copy(update=_WITHOUT_THE_PLAN)
        if risk.origin == "review":
            return stored
        if not risk.in_code and (earlier := self.once_high(risk)):
            stored.severity, stored.note, stored.evidence = "high", earlier.note, earlier.evidence
        else:
            stored.note, stored.evidence = risk.deciding
        return stored

    def _cause(self, ruling: Ruling) -> list[Citation]:
        added = (each for each in ruling.evidence if each.revision == "head" and self._diff.touches(each))
        return [each for each in added if not self._in_base([each])]

    def _in_base(self, citations: Sequence[Citation]) -> bool:
        """Whether the base has all these lines: then they have been merged, and are no longer this change's."""
        return bool(citations) and all(map(self._material.at("base").relocate, citations))

    def _moved(self, ruling: Ruling) -> Ruling | None:
        """The ruling with today's line numbers, if all its lines of code stand."""
        places = [(citation, self._relocated(citation)) for citation in ruling.evidence]
        if any(now is None and was.revision != "plan" for was, now in places):
            return None
        return ruling.model_copy(update={"evidence": [now for _, now in places if now]})

    def _relocated(self, citation: Citation) -> Citation | None:
        """Where the citation stands today in its own revision."""
        material = self._material if citation.revision == "plan" else self._material.at(citation.revision)
        return material.relocate(citation)


def _high_in_code(risk: Risk) -> bool:
    return risk.in_code and risk.severity == "high"
