"""`python -m bayes_unfold`."""

from .cli import main

raise SystemExit(main())
