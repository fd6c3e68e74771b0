from antemortem_action.cli import main

raise SystemExit(main())
