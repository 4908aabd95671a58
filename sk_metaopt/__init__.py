"""scikit-learn tuning estimators driven by interchangeable swarm optimizers."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that nobody pays for a part that they do not call.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
