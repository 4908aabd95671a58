"""Wavelet neural networks, trained by any optimizer."""

from sk_metaopt.wavelet._classifier import MetaheuristicWNNClassifier
from sk_metaopt.wavelet._network import WaveletNetwork
from sk_metaopt.wavelet._regressor import MetaheuristicWNNRegressor
from sk_metaopt.wavelet._wavelets import mother_wavelet

__all__ = [
    "MetaheuristicWNNClassifier",
    "MetaheuristicWNNRegressor",
    "WaveletNetwork",
    "mother_wavelet",
]
