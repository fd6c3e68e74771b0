"""Invented but realistic reports, for the tests of whatever shows one. Their blockers come from the real gate."""

import hashlib

from antemortem_action.evidence.citation import Citation, UnverifiedQuote
from antemortem_action.evidence.receipt import ReceiptLine
from antemortem_action.gate.conclusion import conclude
from antemortem_action.gate.decision import decide
from antemortem_action.gate.report import (
    AnalystResult,
    Blocker,
    CriticResult,
    DocumentReport,
    Gap,
    Movement,
    Override,
    Premortem,
    Report,
    ReturnedGhost,
    ReviewReport,
    RunMetadata,
    TaskResult,
    Turn,
)
from antemortem_action.plan.model import Problem, Trap
from antemortem_action.policy.model import DEFAULT_ANALYSTS, Policy
from antemortem_action.ports import Usage
from antemortem_action.render.links import Links
from antemortem_action.risks.model import Dispute, Guard, RecordedRun, Risk, Ruling

REVISION = "3f9c2ab41d7e5f60718293a4b5c6d7e8f9012345"
BASE = "b45e000011112222333344445555666677778888"
LINKS = Links("https://github.example", "acme/shop", REVISION, "https://github.example/acme/shop/actions/runs/7")
PLAN = "antemortem/rotate-sessions.md"
INTEGRATION, OPERATIONS, DATA, ADVOCATE = (judge.name for judge in DEFAULT_ANALYSTS)


def citation(path="shop/session.py", start=41, snippet="    store.put(new_id, session)", before=(), after=(), **more):
    return Citation(
        path=path,
        start=start,
        end=start + snippet.count("\n"),
        quote=snippet.strip(),
        snippet=snippet,
        hash="sha256:" + hashlib.sha256(snippet.rstrip().encode(errors="replace")).hexdigest(),
        before=list(before),
        after=list(after),
        **{"revision": "base", **more},
    )


REFRESH = citation(
    snippet='    store.put(new_id, session)\n    response.set_cookie("sid", new_id, httponly=True)',
    before=["def refresh(session, response):", "    new_id = secrets.token_urlsafe(32)"],
    after=["    return response"],
)
CART = citation("shop/cart.py", 18, '    return redis.hgetall(f"cart:{session.id}")', ["def load_cart(session):"])
CSRF = citation("shop/csrf.py", 12, "    return hmac.digest(SECRET, session.user_id.encode(), sha256)")
STEP = citation(PLAN, 8, "2. Give each session a new id every 15 minutes.", revision="plan")


def risks():
    """Two high risks with a guard on offer, a ghost, and three lesser ones. Their ids say who raised them."""
    return [
        Risk(
            id="t1",
            statement="The old session id stays valid after a refresh",
            origin="trap",
            label="REAL",
            sub_label="REAL-structural",
            severity="high",
            likelihood="high",
            note="`refresh()` stores the new id and never deletes the old one, so a stolen cookie works for 30 days.",
            fix_kind="guard",
            fix="Delete the old id in the same transaction that stores the new one.",
            raised_by=dict.fromkeys(["classifier", INTEGRATION, DATA, ADVOCATE], "high"),
            also=["A stolen cookie outlives the rotation"],
            evidence=[REFRESH],
        ),
        Risk(
            id="t2",
            statement="Rotation invalidates CSRF tokens in open tabs",
            origin="trap",
            label="GHOST",
            sub_label="GHOST-assumption-error",
            note="The token derives from the user's id, which does not change.",
            evidence=[CSRF],
        ),
        Risk(
            id="t3",
            statement="Two tabs refresh at once, and one is logged out",
            origin="trap",
            label="REAL",
            note="Nothing serialises `refresh()`, so the slower response sets a dead id.",
            fix_kind="guard",
            fix="Accept the previous id for ten seconds.",
            evidence=[REFRESH],
        ),
        Risk(
            id="t_new_4821",
            statement="Every refresh empties the customer's cart",
            origin="classifier",
            label="NEW",
            sub_label="NEW-coupling",
            severity="high",
            note="Carts are keyed by session id, and the plan changes that id every 15 minutes.",
            fix_kind="guard",
            fix="Rename `cart:{old}` to `cart:{new}` during the refresh.",
            evidence=[CART],
        ),
        Risk(
            id="r1307",
            statement="Dead sessions fill Redis, which starts to evict live ones",
            origin="analyst",
            label="NEW",
            fix_kind="guard",
            fix="Alert on memory use before the rollout.",
            raised_by={OPERATIONS: "medium"},
            evidence=[STEP],
        ),
        Risk(
            id="r9954",
            statement="Support cannot follow a visit across ids",
            origin="analyst",
            label="NEW",
            severity="low",
            likelihood="high",
            raised_by={OPERATIONS: "low"},
            evidence=[STEP],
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
            Turn(round=1, analyst=DATA, statements=["Raised the likelihood of t1: no path deletes an id."]),
            Turn(round=1, analyst=ADVOCATE),
        ],
    )


def document(**changes):
    """An analysed plan with two unanswered high-severity risks. Its decision follows from its risks."""
    fields = {
        "path": PLAN,
        "title": "Rotate session ids every 15 minutes",
        "link": "This change adds it.",
        "traps": [Trap(each.id, each.statement, 14 + number) for number, each in enumerate(risks()[:3])],
        "risks": risks(),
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


def gated(*documents, returned_ghosts=(), policy=None, **fields):
    report = conclude(documents, policy or Policy(missing_guards="block"), returned_ghosts=returned_ghosts)
    return report.model_copy(update={"revision": REVISION, "base_revision": BASE, **fields})


def needs_guards():
    return gated(document())


def guarded():
    """One guard is adopted, one risk is waived, and every answer came from the store."""
    first, _, _, cart, *_ = found = risks()
    first.guard = Guard(text=first.fix, line=31, written_id="t1")
    cart.guard = Guard(text="Carts move to the database next week.", line=0, written_id=cart.id, waiver=True, by="ada")
    moved = Movement(id="t4", change="closed", statement="Logout misses the new id", note="The plan covers it.")
    run = RunMetadata(provider="anthropic", model="example-model", reused=7)
    return gated(document(risks=found, run_metadata=run, movements=[moved]))


def reviewed(**fields):
    """The code handles one risk, lacks the guard for another, and brings one of its own."""
    first, _, _, cart, *_ = found = risks()
    deleted = citation(start=43, snippet="    store.delete(session.id)", revision="head")
    first.review = Ruling(label="GHOST", note="The old id is deleted.", evidence=[deleted], in_diff=True)
    cart.guard = Guard(text=cart.fix, line=32, written_id=cart.id)
    unchanged = CART.model_copy(update={"revision": "head"})
    cart.review = Ruling(label="REAL", note="Nothing renames the cart's key.", evidence=[unchanged])
    logged = citation("shop/audit.py", 9, '    log.info("rotated to %s", new_id)', revision="head")
    own = Risk(
        id="c2210",
        statement="Anyone who reads the log can take over a session",
        origin="review",
        label="NEW",
        severity="high",
        fix_kind="guard",
        fix="Log a hash of the id.",
        review=Ruling(label="REAL", note="The new id is logged in full.", evidence=[logged], in_diff=True),
    )
    review = ReviewReport(
        files=["shop/session.py", "shop/audit.py"], unplanned=["shop/audit.py"], left_out={"uv.lock": "a lock file"}
    )
    return gated(document(risks=[*found, own]), review=review, **fields)


def task(state, text, line=10, note="", evidence=()):
    return TaskResult(
        id=f"task{line}", plan=PLAN, path=PLAN, line=line, text=text, state=state, note=note, evidence=list(evidence)
    )


def ticked():
    """Of four ticked tasks, one is missing. One dispute has closed a risk, and another has not."""
    *_, own = reviewed().documents[0].risks
    deleted = citation(start=43, snippet="    store.delete(session.id)", revision="head")
    own.dispute = Dispute(by="ada", argument="That log is off in production.", closed=False, note="It is always on.")
    tabs = risks()[2]
    tabs.review = Ruling(label="GHOST", note="A lock is held.", evidence=[deleted], in_diff=True)
    tabs.dispute = Dispute(by="ada", argument="The store takes a lock.", closed=True, note="A lock is held.")
    absent = Ruling(label="REAL", note="Nothing calls `refresh()` on a timer.", evidence=[STEP])
    said = {"statement": "Ticked, but not done: Rotate every 15 minutes", "severity": "high", "review": absent}
    missing = Risk(id="task8", origin="task", label="UNRESOLVED", fix_kind="guard", fix="Do the task.", **said)
    tasks = [
        task("done", "Delete the old id", evidence=[deleted]),
        task("missing", "Rotate every 15 minutes", 8, absent.note, [STEP]),
        task("unchecked", "Tell the operators", 11),
        task("note", "Log each rotation, with a test", 12, "There is no test.", [deleted]),
    ]
    return gated(document(risks=[missing, own, tabs]), review=ReviewReport(files=["shop/session.py"]), tasks=tasks)


def overridden():
    return reviewed(override=Override(by="ada", reason="The shop is down without this."))


def stopped():
    """An enhanced plan with a step that has to change, an invented quote, and a critic that ran."""
    _, ghost, tabs, cart, *_ = found = risks()
    cart.fix_kind, cart.fix, cart.evidence = "amend", "Give each session a new id at login only.", [STEP, CART]
    ghost.evidence = []
    ghost.unverified = [UnverifiedQuote(path="shop/csrf.py", quote="token = sign(user)", reason="not in the file")]
    tabs.label = "UNRESOLVED"
    return gated(
        document(
            enhanced=True,
            risks=found,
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
    ghost = risks()[1]
    returned = ReturnedGhost(
        document=PLAN, finding="t2", hypothesis=ghost.statement, note=ghost.note, was=CSRF, path=CSRF.path, line=12
    )
    return gated(returned_ghosts=[returned])


def crowded(plans, traps, words=12):
    """Many plans, each with many unanswered risks."""
    text = " ".join(["sessions überleben 会话"] * (words // 3))
    said = {"statement": text, "note": text, "fix": text}
    many = [risks()[0].model_copy(update={"id": f"t{n}", **said}) for n in range(1, traps + 1)]
    return gated(*(document(path=f"antemortem/plan-{n}.md", risks=many) for n in range(plans)))


def no_documents():
    return gated()


def saying(text):
    """A report with `text` in every string that a plan, a path, a file or a model can supply."""
    quote = citation(text, snippet=text, before=[text], after=[text])
    guard = Guard(text=text, line=3, path=text, written_id=text)
    said = {"statement": text, "note": text, "sub_label": text, "fix": f"Stop {text}", "also": [text]}
    said |= {"origin": "trap", "fix_kind": "guard", "raised_by": {f"{text} analyst": "high"}, "evidence": [quote] * 2}
    unverified = [UnverifiedQuote(path=text, quote=text, reason=text)]
    run = RecordedRun(command=f"sh {text}", files={text: f"# {text}"}, exit_code=1, output=f"E {text} E")
    waiver = guard.model_copy(update={"waiver": True, "by": text})
    dispute = Dispute(by=text, argument=text, closed=False, note=text)
    plan = DocumentReport(
        path=text,
        title=text,
        enhanced=True,
        decision="PROCEED_WITH_GUARDS",
        decision_rationale=text,
        traps=[Trap(text, text, 5)],
        link=text,
        risks=[
            Risk(id=text, label="REAL", unverified=unverified, refused_guard=guard, refusal=text, **said),
            Risk(id=f"g{text}", label="REAL", guard=guard, review=Ruling(label="UNRESOLVED", note=text), **said),
            Risk(id=f"w{text}", label="NEW", guard=waiver, dispute=dispute, run=run, recalled=text, **said),
            Risk(id=f"n{text}", label="GHOST", **said),
        ],
        critic_results=[CriticResult(finding_id=text, status="WEAKENED", issues=[text], counterevidence=[text])],
        premortem=Premortem(
            verdict="WARN",
            threshold=1,
            rounds_allowed=1,
            rounds_run=1,
            analysts=[AnalystResult(name=text, perspective=text, error=text)],
            turns=[Turn(round=1, analyst=text, statements=[text, text]), Turn(round=1, analyst=text, error=text)],
        ),
        movements=[Movement(id=text, change="closed", statement=text, note=text)],
        receipt=[ReceiptLine(f"s{text}", "skipped", "mentioned", text), ReceiptLine(text, "sent", "listed", text)],
        problems=[Problem("warning", text, 2, text, text)],
        gaps=[Gap(task=text, cause=text, fix=f"{text}.", kind="content")],
        notices=[text],
        run_metadata=RunMetadata(provider=text, model=text, calls=1),
    )
    told = {"reason": "guard_not_adopted", "message": text, "fix": text, "document": text, "item": text}
    ghost = ReturnedGhost(document=text, finding=text, hypothesis=text, note=text, was=quote, path=text, line=1)
    blocker = Blocker(**told, paste=f"- t1: {text}", paste_under="Guards")
    return Report(
        documents=[plan],
        base_revision=BASE,
        review=ReviewReport(skipped=text, unplanned=[text], left_out={text: text}),
        tasks=[task("done", text, evidence=[quote]), task("missing", text), task("note", text, note=text)],
        blocking=[blocker, Blocker(reason="not_evaluated", message=text, fix=text, document=text)],
        override=Override(by=text, reason=text),
        returned_ghosts=[ghost],
        notices=[text],
    )


TYPICAL = {
    each.__name__: each
    for each in (needs_guards, guarded, reviewed, ticked, stopped, not_evaluated, returned_ghost, no_documents)
}
