"""The live page's server, and the run explorer that `explain` writes. Both draw with the scripts in `static/`."""
