"""Settings that the tests and the docstring examples share."""

import os
from importlib.util import find_spec

os.environ["MPLBACKEND"] = "Agg"

collect_ignore = []
if not find_spec("skorch"):
    collect_ignore += ["sk_metaopt/cnn"]
