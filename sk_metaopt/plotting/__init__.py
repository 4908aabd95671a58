"""Figures of fitted searches and other results, as scikit-learn-style Display classes.

Drawing needs the ``plot`` extra.
"""

__all__: list[str] = []
