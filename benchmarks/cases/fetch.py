"""Fetch the source of every case, at its pinned version, into DEST/<registry>-<name>-<version>/."""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path


def run(*command: str, cwd: Path) -> None:
    subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True)


def from_pypi(source: dict[str, str], scratch: Path) -> Path:
    options = ("--no-deps", "--no-compile", "--only-binary=:all:", "--target=tree")
    run("pip", "install", *options, f"{source['name']}=={source['version']}", cwd=scratch)
    return scratch / "tree"


def from_npm(source: dict[str, str], scratch: Path) -> Path:
    run("npm", "pack", "--ignore-scripts", f"{source['name']}@{source['version']}", cwd=scratch)
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        archive.extractall(scratch, filter="data")
    return scratch / "package"


def from_debian(source: dict[str, str], scratch: Path) -> Path:
    run("apt-get", "download", f"{source['name']}={source['version']}", cwd=scratch)
    run("dpkg-deb", "--extract", next(scratch.glob("*.deb")).name, "tree", cwd=scratch)
    return scratch / "tree" / source["root"]


CLIENTS = {"pypi": from_pypi, "npm": from_npm, "debian": from_debian}


def folder_name(source: dict[str, str]) -> str:
    return "{registry}-{name}-{version}".format(**source)


def fetch(source: dict[str, str], target: Path) -> None:
    """The target appears whole or not at all, so one that exists needs no second look."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        CLIENTS[source["registry"]](source, Path(scratch)).rename(target)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dest", type=Path, metavar="DEST")
    dest = parser.parse_args().dest.resolve()
    dest.mkdir(parents=True, exist_ok=True)
    failed = False
    sources = (json.loads(path.read_bytes())["source"] for path in Path(__file__).parent.glob("*/expected.json"))
    for name, source in sorted({folder_name(source): source for source in sources}.items()):
        try:
            if not (dest / name).is_dir():
                fetch(source, dest / name)
            print(name)
        except (OSError, subprocess.CalledProcessError) as error:
            failed = True
            print(f"{name} was not fetched: {getattr(error, 'stderr', None) or error}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
