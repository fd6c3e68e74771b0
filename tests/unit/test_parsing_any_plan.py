"""Plans that are not in our own format: what is plain is read, and nothing fails for its form."""

import pytest

from antemortem_action.plan.parse import parse_plan
from antemortem_action.plan.paths import resolve, rooted
from antemortem_action.plan.places import DESCRIPTION, PlanFile
from tests.support import answers

FOLDER = "openspec/changes/cache"


def parse(text, path="docs/plans/cache.md"):
    return parse_plan(PlanFile(path, text.encode()))


def folder(**parts):
    return parse_plan(PlanFile(FOLDER, parts={f"{FOLDER}/{name}.md": text.encode() for name, text in parts.items()}))


@pytest.mark.parametrize(
    ("section", "claims"),
    [
        ("- [Risk] It goes stale → Mitigation: expire it", ["It goes stale"]),
        ("- [It goes stale] → Expire it → then refill", ["[It goes stale]"]),
        ("- Cart → checkout is slow -> Cache it", ["Cart → checkout is slow"]),
        ("- **Risk**: It goes stale.\n  **Mitigation**: expire it.\n- It grows", ["It goes stale.", "It grows"]),
        ("- It goes stale\n  - Mitigation: expire it\n- [Trade-off] It takes memory", ["It goes stale"]),
        ("**Risk:** It goes stale.\n\n**Mitigation:**\n- Expire it\n- Refill it", ["It goes stale."]),
        (
            "### Risk 1: Age\n**Risk**: It goes stale.\n\n- Expire it\n### Trade-off: memory\nMore.",
            ["Age: It goes stale."],
        ),
        ("| Risk | Mitigation |\n|---|---|\n| It goes stale | Expire it |", ["It goes stale"]),
        ("| 危険 | 対策 |\n|---|---|\n| 古くなる | 一分ごとに期限を切って入れ直す |", []),
        ("### 古くなる\n\n**対策:**\n- 期限を切る", []),
        ("- None\n- Low risk: only a cache\n- **Rollback**: revert it", []),
        ("Nothing much.", []),
        (
            "### Data\n- It goes stale\n### Run time\n- It grows\n### Mitigations\n- Expire it",
            ["It goes stale", "It grows"],
        ),
        ("### It goes stale\nPrices change at night.\n### Out of scope\n- Tax", ["It goes stale"]),
        (
            "- None of the callers takes the lock\n- Rollback loses the orders",
            ["None of the callers takes the lock", "Rollback loses the orders"],
        ),
    ],
)
def test_only_plain_traps_are_read_and_without_their_mitigations(section, claims):
    plan = parse(f"# Cache\n\nAdd a cache.\n\n## Risks / Trade-offs\n\n{section}\n")
    assert ([trap.hypothesis for trap in plan.traps], plan.problems) == (claims, ())


def test_risks_of_a_subsection_or_of_research_stay_prose():
    plan = folder(design="# Cache\n## Option B\n### Risks\n- It is slow\n", research="# Redis\n## Risks\n- It costs\n")
    assert (plan.traps, plan.problems, len(plan.passed_over)) == ((), (), 2)


def test_steps_keep_a_traps_mitigation_but_not_its_words():
    plan = parse(
        "# Cache\nAdd a cache.\n## Risks / Trade-offs\n- It goes\n  stale → Expire it\n## Rollout\nOn Monday.\n"
    )
    assert " ".join(plan.steps.split()) == "# Cache Add a cache. ## Risks / Trade-offs Expire it ## Rollout On Monday."


@pytest.mark.parametrize("path", ["docs/plans/audit.md", "antemortem/audit.md", "audit.md"])
@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: audit: spring\n---\nAll is well.",
        "## Findings\n```md\n## One\n```js\nx\n```\n```\nAll is well.\n## Two\n",
        "## Evidence\n- `gone.py:40-10` was read\n",
        "## Risks\n- t1: a\n- t1: b\n- r1234: c\n",
    ],
)
def test_a_note_never_fails_for_its_form(path, text):
    plan = parse(text, path)
    assert (plan.valid, plan.files) == (True, ())


def test_a_file_list_binds_only_in_our_own_format():
    usual = "## Summary\nAdd a cache.\n## Risks\n- It goes stale.\n## Files\n- `a.py`\n"
    assert [len(parse(usual, path).files) for path in ("antemortem/a.md", "a.md", "docs/plans/a.md")] == [1, 1, 0]
    assert len(parse(answers.plan()).files) == 1


@pytest.mark.parametrize("text", ["", "\n \n", "# Cache\n\n## Steps\n<!-- later -->\n---\n"])
def test_a_plan_without_text_is_an_error(text):
    assert [problem.cause for problem in parse(text).problems] == ["The plan has no text."]


def test_a_folder_is_one_plan_with_its_important_files_first():
    plan = folder(
        alternatives="None.",
        tasks="- [x] Cache\n- [x] Expire\n\n## Guards\n- t1: expire it\n",
        design="---\na: b\n---\n## Risks\n- It goes stale\n## Rollout\n- [ ] Reviewed <!-- by whom? -->\n",
        proposal="## Why\nBaskets are slow.\n",
    )
    assert [part.split("/")[-1] for part in plan.parts] == ["proposal.md", "design.md", "tasks.md", "alternatives.md"]
    assert (plan.name, plan.spec, plan.finished) == ("cache", "Baskets are slow.", True)
    assert [(trap.path, trap.line) for trap in plan.traps] == [(f"{FOLDER}/design.md", 5)]
    assert [(guard.id, guard.path) for guard in plan.guards] == [("t1", plan.guards_path)] == [("t1", plan.parts[2])]
    assert plan.texts[plan.parts[1]].split("\n")[:5] == ["", "a: b", "", "## Risks", "- It goes stale"]
    assert not any(hidden in "".join(plan.texts.values()) + plan.text for hidden in ("expire it", "whom"))


def test_cursors_todos_are_tasks():
    text = "---\ntodos:\n  - id: a\n    status: completed\n  - id: b\n    status: pending\n---\nAdd a cache.\n"
    assert (parse(text).finished, parse(text.replace("pending", "completed")).finished) == (False, True)
    assert parse(text).words == parse(text.replace("pending", "completed")).words
    assert not parse("Add a cache.\n```\n- [x] an example\n```\n").finished


def test_words_change_with_meaning_and_not_with_layout():
    assert parse("価格を\n保存する").words == parse("価格を保存する").words
    assert parse("> a b\n> c\n\n1. ✅ d").words == parse("> a\n> b c\n\n- d").words
    for one, other in [("a - b", "a + b"), ("Status: 404", "Status: 403"), ("```\n- a\n```", "```\n+ a\n```")]:
        assert parse(one).words != parse(other).words


def test_a_secret_is_masked_and_the_digest_stays_that_of_the_typed_text():
    one, other = (parse(f"Connect to postgres://shop:{word}@db/shop.") for word in ("Zk93hfQ2", "Qp71mxW8"))
    assert (one.text, "Zk93" in repr(one)) == (other.text, False)
    assert one.digest != other.digest


def test_a_description_has_guards_but_no_waivers():
    text = b"Add a cache.\r\n## Guards\r\n- r1234: expire it\r\n## Accepted risks\r\n- r2345: fine\r\n"
    plan = parse_plan(PlanFile(DESCRIPTION, text, is_description=True))
    assert ([guard.id for guard in plan.guards], [problem.line for problem in plan.problems]) == (["r1234"], [5])


REPOSITORY = [
    *("Makefile", "README.md", "app.py", "build", "docs/plans/cache.md", "pay/app.py", "pay/lib/tax.py"),
    *("shop/lib/tax.py", "shop/prices.py", "shop/price_cache.py"),
    *("tools/config.py", "web/app/(shop)/[id]/page.tsx", "web/res.json"),
]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("Edit `shop/prices.py:10-40`, then app.py.", ["shop/prices.py", "app.py"]),
        ("See [it](../../shop/prices.py#L3) and the `Makefile`.", ["shop/prices.py", "Makefile"]),
        (
            "[app.py](file:///home/dev/shop/pay/app.py#L3), file:///c:/a%20b/shop/prices.py",
            ["pay/app.py", "shop/prices.py", "app.py"],
        ),
        ("Run `pytest shop\\prices.py::test_a`, then `build`.", ["shop/prices.py"]),
        ("```\nshop/\n├── lib/\n│   └── tax.py  # new\n└── prices.py\n```", ["shop/lib/tax.py", "shop/prices.py"]),
        ("```\npay/\n  lib/\n    tax.py\n```", ["pay/lib/tax.py"]),
        ("```js\n// shop/prices.py\nreturn res.json\n```", ["shop/prices.py"]),
        ("`price_cache.py` and `app/(shop)/[id]/page.tsx`", ["shop/price_cache.py", "web/app/(shop)/[id]/page.tsx"]),
        ("`prices.py` beside `price_cache.py`", ["shop/prices.py", "shop/price_cache.py"]),
        ("`lib/tax.py`, a `config.py`, `new/app.py`, `{name}/app.py`, `cache.md`, `~/app.py`", []),
        ("https://example.com/shop/prices.py and <!-- `app.py` -->\n## Guards\n- t1: edit `app.py`", []),
    ],
)
def test_paths_count_wherever_they_stand_if_they_mean_one_real_file(text, paths):
    assert resolve(parse(text), REPOSITORY) == paths


@pytest.mark.parametrize("path", ["pay/antemortem/a.md", "pay/docs/plans/a.md", "pay/.claude/plans/a.md"])
def test_paths_count_from_the_plans_package_first(path):
    plan = parse("Edit `app.py`, `lib/tax.py` and `shop/prices.py`.", path)
    assert resolve(plan, REPOSITORY) == ["pay/app.py", "pay/lib/tax.py", "shop/prices.py"]


def test_a_list_counts_from_the_package_too():
    plan = parse(answers.plan(files=["app.py", "lib/", "Makefile", "lib/vat.py (new)", "no.py"]), "pay/antemortem/a.md")
    listed = [ref.path for ref in rooted(plan, REPOSITORY).files]
    assert listed == ["pay/app.py", "pay/lib/", "Makefile", "pay/lib/vat.py", "no.py"]


def test_what_a_list_leaves_out_is_not_sent_for_standing_in_the_text():
    plan = parse("## Change\nKeep `app.py`.\n## Files\n- `Makefile`\n- Not included: `app.py`\n", "antemortem/a.md")
    assert resolve(plan, REPOSITORY) == ["Makefile"]


def test_a_package_is_no_mention():
    assert [ref.path for ref in parse("Use @scope/name in @shop/prices.py.").mentions] == ["shop/prices.py"]


@pytest.mark.parametrize("step", ["- [ ] **Step 1: Look**\n\nRun: `grep x b.py`", "Then run `grep x`.", "`grep x`"])
def test_a_step_ends_the_list_under_a_label(step):
    plan = parse(f"## Change\nAdd a cache.\n\n**Files:**\n- Create: `a.py`\n\n{step}\n", "antemortem/a.md")
    assert ([(ref.path, ref.new) for ref in plan.files], plan.problems) == ([("a.py", True)], ())
