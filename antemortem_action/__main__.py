from antemortem_action.cli import script

raise SystemExit(script())
