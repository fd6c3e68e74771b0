"""The `antemortem` program."""

import sys


def script() -> int:
    """Runs the command line. The pre-push hook runs on every push, so it skips those imports."""
    if sys.argv[1:] == ["preflight", "hook"]:
        from antemortem_action.preflight.hook import check_push

        return check_push()
    from antemortem_action import cli

    return cli.script()


if __name__ == "__main__":
    raise SystemExit(script())
