"""One colour for each class, the same in every plot and file of a scene."""

import colorsys

import numpy as np

# Tableau's 20 colours, the strong ones first.
_PALETTE = (
    "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 7f7f7f bcbd22 17becf "
    "aec7e8 ffbb78 98df8a ff9896 c5b0d5 c49c94 f7b6d2 c7c7c7 dbdb8d 9edae5"
)


def class_colors(known: np.ndarray, shown: np.ndarray) -> dict[int, tuple[int, ...]]:
    """RGB colours from 0 to 255. The scene's ``known`` classes keep theirs whatever is shown."""
    labels = [*known.tolist(), *np.setdiff1d(shown[shown > 0], known).tolist()]
    colors = [tuple(bytes.fromhex(code)) for code in _PALETTE.split()]
    for index in range(len(colors), len(labels)):
        rgb = colorsys.hsv_to_rgb(index * 0.618034 % 1, 0.9, (0.45, 0.7, 1.0)[index % 3])
        colors.append(tuple(round(255 * channel) for channel in rgb))
    return {int(label): color for label, color in zip(labels, colors, strict=False)}
