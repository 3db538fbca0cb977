from jobcore.cli import main

raise SystemExit(main())
