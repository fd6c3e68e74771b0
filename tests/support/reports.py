"""Invented but realistic reports, for the tests of whatever shows one. Their blockers come from the real gate."""

import hashlib

from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate.blockers import conclude
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import (
    AnalystResult,
    Blocker,
    DocumentReport,
    Gap,
    Premortem,
    Report,
    ReturnedGhost,
    RunMetadata,
    Turn,
)
from antemortem_action.plan.model import GuardLine, Problem, Trap
from antemortem_action.policy.model import DEFAULT_ANALYSTS, Policy
from antemortem_action.ports import Usage
from antemortem_action.render.links import Links
from antemortem_action.risks.model import CriticResult, Finding, Guard, Movement, Row

REVISION = "3f9c2ab41d7e5f60718293a4b5c6d7e8f9012345"
LINKS = Links("https://github.example", "acme/shop", REVISION, "https://github.example/acme/shop/actions/runs/7")
PLAN = "antemortem/rotate-sessions.md"
INTEGRATION, OPERATIONS, DATA, ADVOCATE = (judge.name for judge in DEFAULT_ANALYSTS)


def citation(path="shop/session.py", start=41, snippet="    store.put(new_id, session)", before=(), after=()):
    return Citation(
        path=path,
        start=start,
        end=start + snippet.count("\n"),
        quote=snippet.strip(),
        snippet=snippet,
        hash="sha256:" + hashlib.sha256(snippet.rstrip().encode(errors="replace")).hexdigest(),
        before=list(before),
        after=list(after),
    )


REFRESH = citation(
    snippet='    store.put(new_id, session)\n    response.set_cookie("sid", new_id, httponly=True)',
    before=["def refresh(session, response):", "    new_id = secrets.token_urlsafe(32)"],
    after=["    return response"],
)
CART = citation("shop/cart.py", 18, '    return redis.hgetall(f"cart:{session.id}")', ["def load_cart(session):"])
CSRF = citation("shop/csrf.py", 12, "    return hmac.digest(SECRET, session.user_id.encode(), sha256)")


def findings():
    return [
        Finding(
            id="t1",
            hypothesis="The old session id stays valid after a refresh",
            label="REAL",
            sub_label="REAL-structural",
            severity="high",
            note="`refresh()` stores the new id and never deletes the old one, so a stolen cookie works for 30 days.",
            remediation="Delete the old id in the same transaction that stores the new one.",
            evidence=[REFRESH],
        ),
        Finding(
            id="t2",
            hypothesis="Rotation invalidates CSRF tokens in open tabs",
            label="GHOST",
            sub_label="GHOST-assumption-error",
            note="The token derives from the user's id, which does not change.",
            evidence=[CSRF],
        ),
        Finding(
            id="t3",
            hypothesis="Two tabs refresh at once, and one is logged out",
            label="REAL",
            note="Nothing serialises `refresh()`, so the slower response sets a dead id.",
            remediation="Accept the previous id for ten seconds.",
            evidence=[REFRESH],
        ),
    ]


def new_traps():
    return [
        Finding(
            id="t_new_4821",
            hypothesis="Every refresh empties the customer's cart",
            label="NEW",
            sub_label="NEW-coupling",
            severity="high",
            note="Carts are keyed by session id, and the plan changes that id every 15 minutes.",
            remediation="Rename `cart:{old}` to `cart:{new}` during the refresh.",
            evidence=[CART],
        )
    ]


def register():
    return [
        Row(
            id="r4821",
            failure_mode="A stolen cookie outlives the rotation",
            severity="high",
            likelihood="high",
            analysts=[INTEGRATION, DATA, ADVOCATE],
            mitigation="Delete the old id on refresh.",
            also=["Rotation revokes nothing"],
            trap="t1",
            evidence=[REFRESH],
        ),
        Row(
            id="r1307",
            failure_mode="Dead sessions fill Redis, which starts to evict live ones",
            likelihood="medium",
            analysts=[OPERATIONS],
            mitigation="Alert on memory use before the rollout.",
        ),
        Row(
            id="r9954",
            failure_mode="Support cannot follow a visit across ids",
            severity="low",
            likelihood="high",
            analysts=[OPERATIONS],
        ),
    ]


def premortem():
    return Premortem(
        verdict="WARN",
        threshold=4,
        rounds_allowed=2,
        rounds_run=1,
        analysts=[
            AnalystResult(name=name, perspective=perspective, verdict="PASS" if name == OPERATIONS else "WARN")
            for name, perspective in [
                (INTEGRATION, "interfaces"),
                (OPERATIONS, "rollout and load"),
                (DATA, "lost state"),
                (ADVOCATE, "unchecked premises"),
            ]
        ],
        turns=[
            Turn(round=0, analyst=INTEGRATION, statements=["A stolen cookie outlives the rotation"]),
            Turn(round=0, analyst=OPERATIONS, statements=["Dead sessions fill Redis"]),
            Turn(round=1, analyst=DATA, statements=["Raised the likelihood of r4821: no path deletes an id."]),
            Turn(round=1, analyst=ADVOCATE),
        ],
    )


def document(**changes):
    """An analysed plan with two unanswered high-severity risks. Its decision follows from its findings."""
    fields = {
        "path": PLAN,
        "title": "Rotate session ids every 15 minutes",
        "traps": [Trap(each.id, each.hypothesis, 14 + number) for number, each in enumerate(findings())],
        "classifications": findings(),
        "new_traps": new_traps(),
        "spec_mutations": ["Say what happens to data that is keyed by the session id."],
        "risk_register": register(),
        "premortem": premortem(),
        "receipt": [
            ReceiptLine("shop/session.py", "sent", "listed", size=2210),
            ReceiptLine("shop/csrf.py", "sent", "listed", size=640),
            ReceiptLine("shop/cart.py", "sent", "followed", size=1180),
            ReceiptLine("deploy/.env", "skipped", "mentioned", "it looks like a secret"),
        ],
        "run_metadata": RunMetadata(
            provider="anthropic", model="example-model", calls=9, usage=Usage(5210, 96400, 12050, 7800), cost=0.21
        ),
    }
    report = DocumentReport(**fields | changes)
    report.decision, report.decision_rationale = decide(report)
    return report


def gated(*documents, **options):
    return conclude(documents, Policy(), revision=REVISION, **options)


def needs_guards():
    return gated(document())


def guarded():
    """The guards are adopted, the code keeps one of them, and every answer came from the store."""
    plan = document(
        run_metadata=RunMetadata(provider="anthropic", model="example-model", reused=9),
        movements=[
            Movement(id="t4", change="closed", statement="Logout misses the new id", note="The plan covers it.")
        ],
    )
    kept = citation(start=43, snippet="    store.delete(session.id)")
    first, new = plan.classifications[0], plan.new_traps[0]
    first.guard = Guard(text=first.remediation, line=31, written_id="t1", kept="present", kept_evidence=[kept])
    new.guard = Guard(
        text="Key carts by user id.", line=32, written_id=new.id, kept="missing", kept_note="`load_cart` is unchanged."
    )
    plan.risk_register[0].guard = first.guard
    plan.guard_lines = [GuardLine(each.id, each.guard.text, each.guard.line) for each in (first, new)]
    return gated(plan)


def stopped():
    """An enhanced plan with a risk that has no remedy, an invented quote, and a critic that ran."""
    traps, new = findings(), new_traps()
    new[0].remediation = None
    traps[1].evidence = []
    traps[1].unverified = [UnverifiedQuote(path="shop/csrf.py", quote="token = sign(user)", reason="not in the file")]
    traps[2].label, traps[2].doubted = "UNRESOLVED", True
    return gated(
        document(
            enhanced=True,
            classifications=traps,
            new_traps=new,
            critic_results=[CriticResult(finding_id="t3", status="WEAKENED", issues=["A proxy may serialise them."])],
            decision_before_debate="NEEDS_MORE_EVIDENCE",
            run_metadata=RunMetadata(provider="ollama", model="small", calls=11, usage=Usage(80100, output=6200)),
        )
    )


def not_evaluated():
    gap = Gap(task="classify", cause="There is no API key.", fix="Pass `api-key` to the Action.", kind="no_key")
    problem = Problem("error", "antemortem/c.md", 22, "`shop/sesion.py` does not exist.", "Try `shop/session.py`.")
    return gated(
        DocumentReport(path="antemortem/a.md", gaps=[gap]),
        DocumentReport(path="antemortem/b.md", gaps=[gap]),
        DocumentReport(path="antemortem/c.md", problems=[problem]),
    )


def returned_ghost():
    ghost = findings()[1]
    returned = ReturnedGhost(
        document=PLAN, finding="t2", hypothesis=ghost.hypothesis, note=ghost.note, was=CSRF, path=CSRF.path, line=12
    )
    return gated(returned_ghosts=[returned])


def crowded(plans, traps, words=12):
    """Many plans, each with many unanswered risks."""
    text = " ".join(["sessions überleben 会话"] * (words // 3))
    risks = [
        Finding(
            id=f"t{n}", hypothesis=text, label="REAL", severity="high", note=text, remediation=text, evidence=[CART]
        )
        for n in range(1, traps + 1)
    ]
    return gated(*(document(path=f"antemortem/plan-{n}.md", classifications=risks) for n in range(plans)))


def no_documents():
    return gated()


def saying(text):
    """A report with `text` in every string that a plan, a path, a file or a model can supply."""
    quote = citation(text, snippet=text, before=[text], after=[text])
    guard = Guard(text=text, line=3, written_id=text, kept="missing", kept_note=text, kept_evidence=[quote])
    common = {"evidence": [quote], "unverified": [UnverifiedQuote(path=text, quote=text, reason=text)], "guard": guard}
    said = {"hypothesis": text, "note": text, "sub_label": text, "remediation": f"Stop {text}", "duplicate_of": text}
    row = {"failure_mode": text, "analysts": [text], "mitigation": f"Stop {text}", "challenge": text, "also": [text]}
    plan = DocumentReport(
        path=text,
        title=text,
        enhanced=True,
        decision="PROCEED_WITH_GUARDS",
        decision_rationale=text,
        traps=[Trap(text, text, 5)],
        classifications=[Finding(id=text, label="REAL", **said, **common), Finding(id="t2", label="GHOST", **said)],
        spec_mutations=[text, text],
        critic_results=[CriticResult(finding_id=text, status="WEAKENED", issues=[text], counterevidence=[text])],
        risk_register=[Row(id=f"r{text}", likelihood="high", trap=text, **row, **common)],
        premortem=Premortem(
            verdict="WARN",
            threshold=1,
            rounds_allowed=1,
            rounds_run=1,
            analysts=[AnalystResult(name=text, perspective=text, error=text)],
            turns=[Turn(round=1, analyst=text, statements=[text, text]), Turn(round=1, analyst=text, error=text)],
        ),
        movements=[Movement(id=text, change="closed", statement=text, note=text)],
        receipt=[ReceiptLine(text, "skipped", "mentioned", text), ReceiptLine(text, "sent", "listed", text)],
        problems=[Problem("warning", text, 2, text, text)],
        gaps=[Gap(task=text, cause=text, fix=f"{text}.", kind="content")],
        notices=[text],
        run_metadata=RunMetadata(provider=text, model=text, calls=1),
    )
    told = {"reason": "guard_not_adopted", "message": text, "fix": text, "document": text, "item": text}
    ghost = ReturnedGhost(document=text, finding=text, hypothesis=text, note=text, was=quote, path=text, line=1)
    blocker = Blocker(**told, paste=f"- t1: {text}", paste_under="Guards")
    return Report(documents=[plan], blocking=[blocker], returned_ghosts=[ghost], notices=[text])


TYPICAL = {
    each.__name__: each for each in (needs_guards, guarded, stopped, not_evaluated, returned_ghost, no_documents)
}
