"""`python -m benchmarks [SECTION...]` prints each section as a Markdown table."""

import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.workbench import Workbench

SECTIONS = (
    "analysis",
    "peer",
    "action",
    "review",
    "growth",
    "ledger",
    "search",
    "sandbox",
    "agents",
    "preflight",
    "commands",
)


def main(chosen: list[str]) -> None:
    if unknown := set(chosen) - set(SECTIONS):
        sys.exit(f"There is no section {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Workbench(Path(folder))
        for section in chosen or SECTIONS:
            print(f"\n## {section}\n\n| Path | Measured | Target |\n|---|---|---|")
            for row in import_module(f"benchmarks.{section}").measure(bench):
                print(row, flush=True)


main(sys.argv[1:])
