"""Show the gate's whole story: a blocked plan, its guards adopted, code that forgets them, and the fix.

The example is copied to a scratch repository, so nothing here changes. Without flags, the answers are those in
`answers/`, which a model gave through the agent provider. With `--live`, your model is asked, and further flags go to
`antemortem check`. Where Docker or podman is running, the review may run the code in a sandbox.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import docker

HERE = Path(__file__).parent
PLAN = "antemortem/retry-charges.md"
PASSED, AWAITED, BLOCKED = 0, 3, 4
GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
IMAGE, RECIPE = "antemortem-demo", b"FROM python:3.13-slim\nWORKDIR /app\n"


def sandbox_flags() -> list[str]:
    """Builds the sandbox's image, if an engine is at hand."""
    try:
        engine = docker.from_env()
        print(f"\n>>> Building the image {IMAGE}, so that the review can run the code.", flush=True)
        engine.images.build(fileobj=io.BytesIO(RECIPE), tag=IMAGE, rm=True)
    except docker.errors.DockerException:
        print("\n>>> No container engine could build an image, so the review reads the code and does not run it.")
        return []
    return ["--sandbox", IMAGE]


class Demo:
    def __init__(self, folder: Path, arguments: list[str]) -> None:
        self.folder = folder
        self.step = ""
        self.live = bool(arguments)
        self.flags = [each for each in arguments if each != "--live"] if self.live else ["--provider", "agent"]

    def git(self, *arguments: str) -> None:
        command = ["git", "-c", "user.name=demo", "-c", "user.email=demo@example.com", *arguments]
        subprocess.run(command, cwd=self.folder, env=os.environ | GIT, check=True, capture_output=True)

    def push(self, message: str, files: Path | None = None) -> None:
        if files:
            shutil.copytree(files, self.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
        self.git("add", "--all")
        self.git("commit", "--message", message)

    def check(self, story: str, expected: int) -> list[dict]:
        """Shows the gate's result and gives its blockers. The demo ends if the story takes another turn."""
        print(f"\n>>> {story}\n>>> antemortem check\n", flush=True)
        self.step = story.partition(".")[0]
        if not self.live:
            self.hand_in_answers()
        code = self.antemortem().returncode
        if code != expected:
            print("\n>>> The model judged this step otherwise than the demo's story expects, so it ends here.")
            sys.exit(code)
        return json.loads(self.antemortem("--json", quiet=True).stdout)["blocking"]

    def hand_in_answers(self) -> None:
        """Each stored answer is named after a digest of its request, so it fits that very request alone.

        What a run prints differs from machine to machine, so the answer to that is named after its step.
        """
        while (done := self.antemortem("--json", quiet=True)).returncode == AWAITED:
            for request in json.loads(done.stdout)["data"]["requests"]:
                name = Path(request["answer"]).name
                if "\n<output " in Path(request["request"]).read_text(encoding="utf-8"):
                    name = f"step-{self.step}-{name.rpartition('-')[0]}.answer.json"
                stored = HERE / "answers" / name
                if not stored.exists():
                    sys.exit(f"{stored} is missing: the example or a prompt was edited. Run with --live.")
                shutil.copy(stored, request["answer"])

    def antemortem(self, *flags: str, quiet: bool = False) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-m", "antemortem_action", "check", "--base", "main", *self.flags, *flags]
        return subprocess.run(command, cwd=self.folder, capture_output=quiet, text=True, check=False)

    def play(self) -> None:
        if not self.live:
            print(">>> A model gave these answers earlier, and they are stored. Quotes are verified and decisions made")
            print(">>> now. To ask your own model: make demo ARGS=--live")
        shutil.copytree(HERE / "box-office/box_office", self.folder / "box_office")
        (self.folder / ".gitignore").write_text("__pycache__/\n")
        self.git("init", "--initial-branch", "main")
        self.push("Sell seats")
        self.git("switch", "--create", "retry")
        self.push("Plan the retries", HERE / "box-office")
        blocking = self.check("1. The author pushes a plan.", BLOCKED)
        guards = [blocker["paste"] for blocker in blocking if blocker["paste_under"] == "Guards"]
        plan = self.folder / PLAN
        plan.write_text("\n".join([plan.read_text(encoding="utf-8"), "## Guards", "", *guards, ""]), encoding="utf-8")
        self.push("Adopt the guards")
        self.check("2. The author pastes the offered guards. That costs no model call.", PASSED)
        plan.write_text(plan.read_text(encoding="utf-8").replace("[ ]", "[x]"), encoding="utf-8")
        self.push("Retry charges", HERE / "pushes/forgets")
        self.flags += sandbox_flags()
        self.check(
            "3. The author ticks both tasks. The code retries, but logs nothing and forgets the guards.", BLOCKED
        )
        self.push("Keep the guards", HERE / "pushes/keeps")
        self.check("4. The author fixes the code.", PASSED)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Demo(Path(scratch), sys.argv[1:]).play()
