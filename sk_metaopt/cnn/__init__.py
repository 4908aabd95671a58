"""Architecture search for convolutional networks, in the IP encoding.

Everything here imports without torch; training needs the ``cnn`` extra.
"""

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._classifier import CNNClassifier
from sk_metaopt.cnn._encoding import IPEncoding
from sk_metaopt.cnn._layers import Convolution, FullyConnected, Pooling
from sk_metaopt.cnn._search import SwarmArchitectureSearchCNN

__all__ = [
    "Architecture",
    "CNNClassifier",
    "Convolution",
    "FullyConnected",
    "IPEncoding",
    "Pooling",
    "SwarmArchitectureSearchCNN",
]
