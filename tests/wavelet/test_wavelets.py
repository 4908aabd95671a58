import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from sk_metaopt.wavelet import WaveletNetwork, mother_wavelet

NAMES = ["morlet", "gaussian", "mexican_hat", "shannon", "haar", "ggw", "meyer"]
T = np.linspace(-6, 6, 240)
S = np.pi * (T - 0.5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("morlet", np.cos(1.75 * T) * np.exp(-(T**2) / 2)),
        ("gaussian", T * np.exp(-(T**2) / 2) / np.sqrt(2 * np.pi)),
        ("mexican_hat", 0.8673250706 * (1 - T**2) * np.exp(-(T**2) / 2)),
        ("shannon", (np.sin(S) - np.sin(2 * S)) / S),
        ("haar", np.select([T < 0, T < 0.5, T < 1], [0, 1, -1], 0)),
        ("ggw", np.sin(3 * T) + np.sin(0.3 * T) + np.sin(0.03 * T)),
    ],
)
def test_formulas(name, expected):
    np.testing.assert_allclose(mother_wavelet(name, T), expected, atol=1e-9)


def test_shannon_is_continuous_at_its_centre():
    assert mother_wavelet("shannon", 0.5) == -1


@pytest.mark.parametrize("t", [-3.3, 0.0, 0.5, 0.77, 2.0])
def test_meyer_is_the_inverse_transform_of_its_spectrum(t):
    def angle(x):
        return np.pi / 2 * (35 * x**4 - 84 * x**5 + 70 * x**6 - 20 * x**7)

    third = 2 * np.pi / 3
    rising = quad(lambda w: np.sin(angle(w / third - 1)) * np.cos(w * (t - 0.5)), third, 2 * third)
    falling = quad(
        lambda w: np.cos(angle(w / third / 2 - 1)) * np.cos(w * (t - 0.5)), 2 * third, 4 * third
    )
    assert mother_wavelet("meyer", t) == pytest.approx((rising[0] + falling[0]) / np.pi, abs=1e-4)


def test_meyer_wavelets_are_orthonormal_and_have_no_mean():
    t, step = np.linspace(-30, 30, 60_001, retstep=True)
    family = np.array(
        [
            2 ** (j / 2) * mother_wavelet("meyer", 2.0**j * t - k)
            for j in (-1, 0, 1)
            for k in (0, 1, 2)
        ]
    )
    np.testing.assert_allclose(family @ family.T * step, np.eye(9), atol=1e-3)
    np.testing.assert_allclose(family.sum(axis=1) * step, 0, atol=1e-3)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="mexican_hat"):
        mother_wavelet("ricker", 0)


def test_network_follows_its_formula():
    rng = np.random.default_rng(0)
    x, w, b, a, v, c = (rng.normal(size=s) for s in [(9000, 3), (3, 7), 7, 7, (7, 2), 2])
    outputs = WaveletNetwork(np.cos, w, b, a, v, c).outputs(x)
    np.testing.assert_allclose(outputs, np.cos((x @ w - b) / a) @ v + c, atol=1e-9)


@given(st.sampled_from(NAMES), st.floats(-1e-9, 1e-9), st.floats(-1e6, 1e6))
def test_a_dilation_near_zero_gives_no_nan(name, dilation, x):
    network = WaveletNetwork(
        name, np.ones((1, 2)), np.zeros(2), np.array([dilation, 0]), np.ones((2, 1)), np.zeros(1)
    )
    assert np.isfinite(network.outputs([[x], [0.0]])).all()
