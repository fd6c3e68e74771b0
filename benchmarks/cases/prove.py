"""Build each case's prototype in a scratch copy of its source, probe it, and compare that with expected.json."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from fetch import folder_name

CASES = Path(__file__).resolve().parent
COMMANDS = {
    "probe.py": [[sys.executable, "probe.py"]],
    "probe.js": [["npm", "install", "--omit=dev", "--ignore-scripts", "--silent"], ["node", "probe.js"]],
    "probe.rb": [["ruby", "-Ilib", "probe.rb"]],
    "probe.pl": [["perl", "-I.", "probe.pl"]],
    "probe.go": [["mkdir", "probe"], ["mv", "probe.go", "probe"], ["go", "run", "./probe"]],
    "probe.rs": [
        ["rustc", "--edition=2018", "--crate-type=lib", "--crate-name=subject", '--cfg=feature="std"', "src/lib.rs"],
        ["rustc", "--edition=2021", "--extern=subject=libsubject.rlib", "probe.rs"],
        ["./probe"],
    ],
}


def patch(tree: Path, prototype: Path) -> None:
    """Edits go from the bottom up, so that each line number is one of the fetched source."""
    for edit in sorted(tomllib.loads(prototype.read_text())["edit"], key=lambda edit: -edit["line"]):
        file = tree / edit["path"]
        lines = file.read_text().splitlines(keepends=True)
        lines[edit["line"] - 1 : edit["line"] - 1 + edit["drop"]] = [edit["text"]]
        file.write_text("".join(lines))


def observe(source: Path, prototype: Path, probe: Path) -> dict[str, bool]:
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(shutil.copytree(source, Path(scratch, "tree")))
        patch(tree, prototype)
        shutil.copy(probe, tree)
        for command in COMMANDS[probe.name]:
            environment = os.environ | {"no_proxy": "127.0.0.1"}
            done = subprocess.run(command, cwd=tree, env=environment, check=True, capture_output=True, text=True)
    return {name: json.loads(value) for name, value in map(str.split, done.stdout.splitlines())}


def claims(expected: dict) -> dict[str, bool]:
    """What the case says that a run has shown."""
    labels = {
        trap["id"]: trap.get("label_with_unlisted", trap["label"]) == "REAL"
        for trap in expected["traps"]
        if trap.get("unlisted_checked_by", trap["checked_by"]) == "execution"
    }
    flaws = {flaw["trap"] or flaw["id"]: True for flaw in expected["flaws"] if flaw["checked_by"] == "execution"}
    return labels | flaws | ({"works": True} if expected["sound"] else {})


def prove(case: Path, sources: Path) -> list[str]:
    expected = json.loads((case / "expected.json").read_bytes())
    probe = next((CASES / (expected["twin_of"] or case.name)).glob("probe.*"))
    try:
        seen = observe(sources / folder_name(expected["source"]), case / "prototype.toml", probe)
    except (OSError, subprocess.CalledProcessError) as error:
        return [f"the probe did not run: {getattr(error, 'stderr', None) or error}"]
    wanted = {name: False for name in seen if name.startswith("f")} | claims(expected)
    return [f"{name} is {seen.get(name)}, not {value}" for name, value in wanted.items() if seen.get(name) != value]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, metavar="DEST", help="the folder that fetch.py filled")
    parser.add_argument("cases", nargs="*", metavar="CASE")
    arguments = parser.parse_args()
    failed = False
    for name in arguments.cases or sorted(path.parent.name for path in CASES.glob("*/expected.json")):
        problems = prove(CASES / name, arguments.sources)
        failed |= bool(problems)
        print(f"{name}: {'; '.join(problems) or 'proven'}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
