"""The container's entry point: with arguments the command line, without them the Action."""

import os
import sys
from pathlib import Path


def main() -> int:
    # `python -I` leaves this file's folder off the import path, along with the working directory.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    if sys.argv[1:]:
        from antemortem_action.cli import script

        return script()
    from antemortem_action.process import collect_rarely

    collect_rarely()
    from antemortem_action.action import main as action

    code = action()
    # After a cancel, threads still wait for the model or GitHub, and a normal exit would wait for some of them.
    sys.stdout.flush()
    os._exit(code)


if __name__ == "__main__":
    sys.exit(main())
