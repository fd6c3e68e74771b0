"""A call in the making: the claims that its answers have given so far."""

from collections.abc import Iterable, Sequence

from antemortem_action.analysis.finding import Finding, first_claim
from antemortem_action.analysis.material import Material
from antemortem_action.analysis.task import Findings
from antemortem_action.evidence.lookups import Lookup, LookupResult
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.ledger.model import Call, Claim, identified
from antemortem_action.risks.match import ids_of, key_of, with_id
from antemortem_action.risks.model import Origin, Risk


class Draft:
    """Fills in `call`. `read` is what its lookups have found."""

    def __init__(self, call: Call, material: Material) -> None:
        self.call = call
        self.read: dict[Lookup, LookupResult] = {}
        self._before: dict[Lookup, LookupResult] = {}
        self._material = material

    def add(self, claim: Claim) -> None:
        self.call.claims.append(identified(claim, self.call.shown))

    def add_new(self, findings: Sequence[Finding], origin: Origin, by: str, known: Iterable[Risk]) -> list[Claim]:
        """A claim for each new risk. Those with the same quotes and the same fix as an earlier one are that risk."""
        taken, start = ids_of(known), len(self.call.claims)
        for finding in findings:
            claim = first_claim(finding, origin, by, taken)
            taken.add(claim.name)
            self.call.same += [(each.risk, claim.risk) for each in self.call.claims if is_repeat(claim, each)]
            self.add(claim)
        return self.call.claims[start:]

    def tie(self, pairs: Iterable[tuple[str, str]], risks: Sequence[Risk]) -> None:
        """Makes one risk of each pair of ids. Only a high risk calls a trap's label in question."""
        for pair in pairs:
            one, other = (with_id(key, risks) for key in pair)
            if one and other and one is not other and _may_join(one, other) and _may_join(other, one):
                self.call.same.append((key_of(one.statement), key_of(other.statement)))

    def note_reads(self, findings: Findings) -> None:
        self.read |= {result.lookup: result for result in findings.read}
        self._before |= {result.lookup: result for result in findings.before}

    def finished(self, *, complete: bool = True) -> Call:
        """The call. One with a quote that is not there is never complete, so that the next run repairs it."""
        material, sent = self._material, {file.path for file in self._material.files}
        reads = [*material.as_reads(self.read.values()), *material.as_reads(self._before.values(), before=True)]
        followed = [
            ReceiptLine(path, "skipped" if result.refused else "sent", "followed", result.refused)
            for result in (self.read.values() if self.call.about == "plan" else ())
            for path in ([result.lookup.path or result.lookup.search] if result.refused else result.paths)
            if path not in sent
        ]
        update = {
            "shown": self.call.shown.model_copy(update={"reads": reads}),
            "followed": list(dict.fromkeys(followed)),
            "complete": complete and not any(claim.unverified for claim in self.call.claims),
        }
        return self.call.model_copy(update=update)


def is_repeat(claim: Claim, other: Claim) -> bool:
    same_quotes = set(map(str, claim.evidence)) == set(map(str, other.evidence))
    return bool(claim.fix and claim.evidence) and same_quotes and key_of(claim.fix) == key_of(other.fix)


def _may_join(trap: Risk, raised: Risk) -> bool:
    return trap.origin != "trap" or trap.label == "REAL" or raised.is_open_high
