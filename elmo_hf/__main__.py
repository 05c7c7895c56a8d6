from elmo_hf_cli import main

raise SystemExit(main())
