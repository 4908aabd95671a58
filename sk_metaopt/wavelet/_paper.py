"""The papers' method: an optimizer searches every weight and minimises the RMSE."""

import numpy as np

from sk_metaopt.wavelet._blocks import blocks, row_blocks
from sk_metaopt.wavelet._network import WaveletNetwork
from sk_metaopt.wavelet._training_set import TrainingSet
from sk_metaopt.wavelet._wavelets import Function, get_wavelet

# What the ends of the optimizer's box, [-1, 1], stand for. The papers give no bounds.
_WEIGHT_REACH = 3.0  # over the square root of the number of features
_TRANSLATION_REACH = 2.0
_DILATION_OCTAVES = 1.0
_OUTPUT_REACH = 4.0


class EveryWeight:
    """The RMSE of whole networks, each written as one point of the box [-1, 1]."""

    def __init__(
        self, data: TrainingSet, wavelet: str | Function, n_wavelons: int, sigmoid: bool
    ) -> None:
        self._data, self._wavelet, self._sigmoid = data, wavelet, sigmoid
        self._mother = get_wavelet(wavelet)
        self._n_wavelons, self._n_outputs = n_wavelons, len(data.targets)
        sizes = [len(data.inputs), 1, 1, self._n_outputs]
        self._cuts = n_wavelons * np.cumsum(sizes)
        self.bounds = np.tile([-1.0, 1.0], (self._cuts[-1] + self._n_outputs, 1))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        data = self._data
        weights, translations, dilations, output_weights, bias = self._decode(
            points.astype(np.float32)
        )
        weights /= dilations
        translations /= dilations
        squared_error = np.zeros(len(points))
        for rows in row_blocks(len(data), self._n_wavelons):
            part = data[rows]
            for members in blocks(len(points), self._n_wavelons * len(part)):
                t = weights[members].reshape(-1, len(part.inputs)) @ part.inputs
                t -= translations[members].reshape(-1, 1)
                wavelons = self._mother.value(t).reshape(-1, self._n_wavelons, len(part))
                outputs = output_weights[members] @ wavelons + bias[members]
                if self._sigmoid:
                    outputs = 0.5 + 0.5 * np.tanh(0.5 * outputs)  # faster than scipy's expit
                outputs -= part.targets
                squared_error[members] += (np.square(outputs) @ part.weights).sum(axis=1)
        return np.sqrt(squared_error / (data.weights.sum() * self._n_outputs))

    def network(self, point: np.ndarray) -> WaveletNetwork:
        weights, translations, dilations, output_weights, bias = self._decode(point[None])
        return WaveletNetwork(
            self._wavelet,
            weights[0].T,
            translations.ravel(),
            dilations.ravel(),
            output_weights[0].T,
            bias.ravel(),
        )

    def _decode(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        weights, translations, octaves, output_weights, bias = np.split(points, self._cuts, axis=1)
        weights = weights.reshape(len(points), self._n_wavelons, -1)
        # Several optimizers drift to the origin, so it stands for a plain wavelon, not a spike.
        dilations = np.exp2(_DILATION_OCTAVES * octaves) / self._mother.width
        translations = _TRANSLATION_REACH * translations - self._mother.centre * dilations
        reach = _OUTPUT_REACH if self._sigmoid else _OUTPUT_REACH / 4
        return (
            _WEIGHT_REACH / weights.shape[2] ** 0.5 * weights,
            translations[..., None],
            dilations[..., None],
            reach * output_weights.reshape(len(points), self._n_outputs, -1),
            reach * bias[..., None],
        )
