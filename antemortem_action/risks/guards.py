"""Which risk each line under Guards and Accepted risks answers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from antemortem_action.digest import digest, squeeze
from antemortem_action.evidence.citation import of_code
from antemortem_action.plan.model import GuardLine, Plan, Trap
from antemortem_action.risks.match import RiskName, bare, new_id, with_id, worded
from antemortem_action.risks.model import Guard, Risk

_NOTHING = re.compile(
    r"(none|n a|na|nil|null|no|nothing|todo|to do|tbd|tba|fixme|wip|xxx+|unknown|later|ok|okay|done|yes|placeholder"
    r"|not (applicable|available|needed|required|known|possible)"
    r"|(your )?(guard|reason|remediation|mitigation)( goes)?( here)?"
    r"|no (known )?(guard|remediation|mitigation|fix|action))"
    r"( (is|was|yet|needed|required|available|possible|known|identified|proposed|exists|later|for now))*"
)
_PUT_OFF = re.compile(r"\W*(todo|tbd|fixme)\s*([:(]|-\s)|\W*(none|n/a)(\s*[:;.(—–]|\s+-)", re.IGNORECASE)


@dataclass
class Matching:
    """The lines of a plan, sorted by what they do.

    `answers` hold as they are. `unjudged` are the author's own words against a high risk, which a model has to judge
    first. `unmatched` name no risk.
    """

    answers: dict[str, GuardLine] = field(default_factory=dict)
    unjudged: dict[str, list[GuardLine]] = field(default_factory=dict)
    unmatched: list[GuardLine] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def is_placeholder(text: str | None) -> bool:
    """Whether this stands where a guard or a reason should be, and says nothing."""
    text = (text or "").strip().strip("`*_")
    words = " ".join(re.findall(r"[^\W_]+", text.casefold()))
    unfilled = re.fullmatch(r"<[^<>]*>\W*|\[[^\[\]]*\]\W*", text)
    return len(words) < 3 or bool(unfilled or _NOTHING.fullmatch(words) or _PUT_OFF.match(text))


def as_plan_line(text: str) -> str:
    """The text as one line that does nothing to the plan into which it goes."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).replace("<!--", "<! --").split())


def offered_guard(risk: Risk) -> str:
    """The guard to paste. It names the file that it is about, so that it stands alone once the plan is merged."""
    path = next((citation.path for citation in of_code(risk.evidence)), "")
    return as_plan_line(risk.fix if path in risk.fix else f"{risk.fix} (see `{path}`)")


def match_lines(lines: Sequence[GuardLine], risks: Sequence[Risk], bindings: Mapping[str, str]) -> Matching:
    """A waiver counts before a guard, and one that a peer gave before any other. `bindings` are from `bind`."""
    matching = Matching()
    offers = [(risk, _offers(risk)) for risk in risks] if lines else []
    for line in sorted(lines, key=lambda line: (not line.by, not line.waiver)):
        if is_placeholder(line.text):
            matching.notices.append(f"Line {line.line} is not filled in, so it answers nothing.")
            continue
        named = named_by(line, risks, bindings)
        offered = [risk for risk, texts in offers if not line.waiver and bare(line.text) in texts]
        for risk in offered:
            matching.answers.setdefault(risk.id, line)
        if named is None:
            if not offered:
                matching.unmatched.append(line)
        elif line.waiver or not named.is_open_high:
            matching.answers.setdefault(named.id, line)
        elif named not in offered:
            matching.unjudged.setdefault(named.id, []).append(line)
    matching.unjudged = {key: own for key, own in matching.unjudged.items() if key not in matching.answers}
    return matching


def bind(lines: Iterable[GuardLine], traps: Iterable[Trap]) -> dict[str, str]:
    """The trap that each line names today. The first such binding lasts.

    Authors renumber and rewrite their traps, and a line must not pass to whichever trap has its id next.
    """
    words = {trap.id.casefold(): trap.hypothesis for trap in traps}
    return {line_key(line): words[_risk_id(line)] for line in lines if _risk_id(line) in words}


def added_waivers(plan: Plan, merged: Plan | None) -> list[GuardLine]:
    """The waivers that the base's copy of the plan does not have."""
    old = {(line.id, bare(line.text)) for line in (merged.guards if merged else ()) if line.waiver}
    lines = (line for line in plan.guards if line.waiver and not is_placeholder(line.text))
    return [line for line in lines if (line.id, bare(line.text)) not in old]


def accepted_earlier(lines: Iterable[GuardLine], merged: Plan | None) -> list[Risk]:
    """A risk for each merged waiver, so that the review can say of what it finds that it is that one."""
    traps = {trap.id: trap.hypothesis for trap in merged.traps} if merged else {}
    return [
        Risk(
            id=line.id or new_id("guard", line.text),
            statement=traps.get(line.id, f"The risk that was accepted with these words: {line.text}"),
            origin="guard",
            label="UNRESOLVED",
            guard=guard_of(line),
        )
        for line in lines
        if line.waiver and line.by
    ]


def guard_of(line: GuardLine) -> Guard:
    return Guard(text=line.text, line=line.line, path=line.path, written_id=line.id, waiver=line.waiver, by=line.by)


def answered(risks: Iterable[Risk], answers: Mapping[str, GuardLine]) -> list[Risk]:
    """The risks, each with the guard or the waiver that answers it."""
    return [
        risk.model_copy(update={"guard": guard_of(answers[risk.id])}) if risk.id in answers else risk for risk in risks
    ]


def standing_alone(lines: Iterable[GuardLine], taken: Iterable[str]) -> list[Risk]:
    """Adopted guards that answer no known risk, each as a risk of its own, so that the review still looks for them."""
    ids, risks = set(taken), []
    for line in lines:
        key = line.id if line.id and line.id not in ids else new_id("guard", line.text, ids)
        ids.add(key)
        risks.append(
            Risk(
                id=key,
                statement=f"The code does not keep this promise: {line.text}",
                origin="guard",
                label="REAL",
                severity="high",
                fix_kind="guard",
                fix=line.text,
                guard=guard_of(line),
            )
        )
    return risks


def named_by(line: GuardLine, risks: Sequence[Risk], bindings: Mapping[str, str]) -> Risk | None:
    """The risk that a line is about: the trap that it was first written for, or else the one with its id."""
    bound = bindings.get(line_key(line))
    return with_id(_risk_id(line), risks) if bound is None else worded(bound, risks)


def _offers(risk: Risk) -> set[str]:
    """The texts that count as the risk's offered guard. Plans hold lines from 0.2.0, which end with the risk."""
    if risk.fix_kind != "guard" or not risk.in_plan:
        return set()
    endings = ["", *(f"(see {each.path})" for each in risk.evidence), *(f"(risk: {each})" for each in risk.wordings)]
    return {bare(as_plan_line(f"{risk.fix} {ending}")) for ending in endings}


def _risk_id(line: GuardLine) -> str:
    return RiskName.of(line.id).id.casefold()


def line_key(line: GuardLine) -> str:
    return digest(line.id.casefold(), squeeze(line.text))[:16]
