"""Show the gate blocking a plan, then passing it once its guards are adopted.

The example is copied to a scratch folder, so nothing here changes. Without flags, the answers are the stored ones in
`answers/`. With `--live`, your model is asked, and further flags go to `antemortem check`.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
PLAN = "antemortem/retry-charges.md"
BLOCKED = 4


def check(folder: Path, flags: list[str], *, quiet: bool = False) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "antemortem_action", "check", PLAN, "--repo", ".", *flags]
    return subprocess.run(command, cwd=folder, capture_output=quiet, text=True, check=False)


def say(text: str) -> None:
    print(f"\n>>> {text}\n", flush=True)


def demo(folder: Path, arguments: list[str]) -> int:
    shutil.copytree(HERE / "box-office", folder, dirs_exist_ok=True)
    flags = [argument for argument in arguments if argument != "--live"]
    if not arguments:
        shutil.copytree(HERE / "answers", folder / "stored" / "answers")
        flags = ["--offline", "--store", "stored"]
        say("These answers are stored: a model gave them earlier, through the agent provider.")
        say("The quotes are verified and the decision is made now. To ask your own model: make demo ARGS=--live")
    say(f"antemortem check {PLAN}")
    first = check(folder, flags)
    if first.returncode != BLOCKED:
        return first.returncode
    stored = [flag for flag in flags if flag != "--fresh"]
    blocking = json.loads(check(folder, [*stored, "--json"], quiet=True).stdout)["blocking"]
    guards = [blocker["paste"] for blocker in blocking if blocker["paste_under"] == "Guards"]
    if len(guards) < len(blocking):
        say("Guards alone cannot clear this result. If you edited the example, its stored answers no longer fit it.")
        return BLOCKED
    section = "\n".join(["## Guards", "", *guards])
    with (folder / PLAN).open("a", encoding="utf-8") as plan:
        plan.write(f"\n{section}\n")
    say(f"The check blocks. The author adds this to the plan, which costs no model call:\n\n{section}")
    say(f"antemortem check {PLAN}")
    second = check(folder, stored, quiet=True)
    # The findings are the same as above, so only the end of the report is shown.
    print(second.stdout[max(second.stdout.rfind("Decision:"), 0) :], end="")
    return second.returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(demo(Path(scratch), sys.argv[1:]))
