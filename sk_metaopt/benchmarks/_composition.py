"""The six composition functions of Liang, Suganthan and Deb (2005), on seeded data."""

import numpy as np

from sk_metaopt.benchmarks._formulas import ackley, griewank, rastrigin, sphere, weierstrass

# The formulas that share the ten components equally, with the stretch (lambda) of each.
_MIXTURE = {rastrigin: 0.2, weierstrass: 10, griewank: 0.05, ackley: 5 / 32, sphere: 0.05}
_COMPONENTS: dict[int, dict] = {
    24: {sphere: 0.05},
    25: {griewank: 0.05},
    26: {rastrigin: 1},
    27: {ackley: 5 / 32, rastrigin: 1, weierstrass: 10, griewank: 0.05, sphere: 0.05},
    28: _MIXTURE,
    29: _MIXTURE,
}
_UNEVEN = (2, 3, 2, 3, 2, 3, 20, 30, 200, 300)
_CONDITION_NUMBERS = {25: (1,) * 10, 26: (1,) * 10, 27: (2,) * 10, 28: _UNEVEN, 29: _UNEVEN}


def random_rotation(n: int, rng: np.random.Generator) -> np.ndarray:
    q, r = np.linalg.qr(rng.standard_normal((n, n)))
    return q * np.sign(np.diag(r))  # the signs of a QR factor differ between LAPACK builds


def random_matrix(n: int, condition_number: float, rng: np.random.Generator) -> np.ndarray:
    stretched = random_rotation(n, rng) * np.geomspace(1, condition_number, n)
    return stretched @ random_rotation(n, rng)


class Composition:
    """A weighted blend of ten basins. The first holds the minimum; the last is at the origin."""

    def __init__(self, number: int, n_dimensions: int, rng: np.random.Generator) -> None:
        components = _COMPONENTS[number]
        self.formulas = list(components)
        self.widths = np.arange(1, 11) / 10 if number == 29 else np.ones(10)
        self.centers = rng.uniform(-4.5, 4.5, (10, n_dimensions))
        self.centers[-1] = 0
        if number in _CONDITION_NUMBERS:
            matrices = [random_matrix(n_dimensions, c, rng) for c in _CONDITION_NUMBERS[number]]
        else:
            matrices = [np.eye(n_dimensions)] * 10
        stretches = np.repeat(list(components.values()), 10 // len(components)) * self.widths
        self.matrices = np.array(matrices) / stretches[:, None, None]
        self.scales = 2000 / self._basins(np.full((10, 1, n_dimensions), 5.0))

    def _basins(self, offsets: np.ndarray) -> np.ndarray:
        groups = (offsets @ self.matrices).reshape(len(self.formulas), -1, offsets.shape[2])
        values = [formula(rows) for formula, rows in zip(self.formulas, groups, strict=True)]
        return np.concatenate(values).reshape(10, -1)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        offsets = x - self.centers[:, None]
        log_weights = -(offsets**2).sum(axis=2) / (2 * x.shape[1] * self.widths[:, None] ** 2)
        largest = log_weights.max(axis=0)
        weights = np.exp(log_weights - largest)
        weights *= np.where(log_weights == largest, 1, -np.expm1(10 * largest))
        heights = self.scales * self._basins(offsets) + 100 * np.arange(10)[:, None]
        return (weights * heights).sum(axis=0) / weights.sum(axis=0)
