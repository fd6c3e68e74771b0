"""Sandbox images in the real engine, and answers that ask for runs."""

import os
import re
import time
import uuid
from contextlib import contextmanager

from antemortem_action.sandbox import LABEL
from tests.support import answers
from tests.support.container import ROOT, engine

BASE = re.search(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[1]
ENGINE = {"DOCKER_HOST": os.environ.get("DOCKER_HOST", "")}

SUMMARY = "from app import ratio\n\n\ndef summary(rows):\n    return [ratio(total, count) for total, count in rows]\n"
CALL = {"path": "summary.py", "quote": "return [ratio(total, count) for total, count in rows]", "line": 5}
FIXED = SUMMARY.replace("in rows]", "in rows if count]")
SKIP = {"path": "summary.py", "quote": "for total, count in rows if count]", "line": 5}
# The first line of its output is never the same.
TEST = "import os\nfrom summary import summary\n\nprint('nonce', os.urandom(8).hex(), flush=True)\nsummary([(0, 0)])\n"
PROBE = {"run": "python3 probe.py", "files": [{"path": "probe.py", "text": TEST}]}


@contextmanager
def built(folder, recipe="WORKDIR /work\nCOPY . .\n"):
    """The name of an image that has all of the folder, as root's, also what git ignores."""
    tag, dockerfile = f"antemortem-sandbox-test:{uuid.uuid4().hex[:12]}", folder / "Sandboxfile"
    dockerfile.write_text(f"FROM {BASE}\nLABEL test={tag}\n{recipe}")
    engine().images.build(path=str(folder), dockerfile=dockerfile.name, tag=tag, network_mode="host", forcerm=True)
    try:
        yield tag
    finally:
        engine().images.remove(tag, force=True)


def containers(image):
    return engine().api.containers(all=True, filters={"label": [LABEL, f"test={image}"]})


def eventually(condition):
    deadline = time.monotonic() + 90
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return met


def outputs(prompt):
    """The name, the exit code and the text of each run that a request shows."""
    found = re.findall(r'^<output path="(run-\w+)" exit_code="(\d+)">\n((?:\d+\|.*\n)*)</output>', prompt.text, re.M)
    return [(name, int(code), re.sub(r"(?m)^\d+\|", "", text)) for name, code, text in found]


def running(*lookups, then=answers.nothing_yet):
    """A review that asks for these, and answers once it has been shown them."""
    return lambda prompt: then(prompt) if "\n<run " in prompt.text else answers.look_up(*lookups)


def proven(prompt):
    """A high risk, with a quote of its code and of the first line that the first run printed."""
    name, _, text = outputs(prompt)[0]
    return answers.answer(answers.risk(severity="high", evidence=[CALL, {"path": name, "quote": text.split("\n")[0]}]))
