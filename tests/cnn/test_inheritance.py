import numpy as np
import pytest

from sk_metaopt.cnn import Architecture, CNNClassifier, Convolution, FullyConnected, Pooling
from sk_metaopt.cnn._inheritance import inherit, inherited_share

torch = pytest.importorskip("torch", reason="needs the cnn extra")
pytest.importorskip("skorch", reason="needs the cnn extra")

C, F, P = Convolution, FullyConnected, Pooling
PARENT = Architecture([C(3, 8), P(), C(3, 8), P(kind="average"), F(16), F(10)], (8, 8))


@pytest.fixture(scope="module")
def source(digits):
    model = CNNClassifier(PARENT, max_epochs=8, device="cpu", random_state=0)
    return model.fit(*digits[:2]).net_.module_


def heir(layers, source, pixels):
    from sk_metaopt.cnn._network import Network

    child = Architecture(layers, (8, 8))
    network = Network(child, source.mean.tolist(), source.std.tolist(), seed=1)
    inherit(network, child, source, PARENT, pixels)
    return network, inherited_share(child, PARENT)


@pytest.mark.parametrize(
    "layers",
    [
        [C(3, 16), P(), C(3, 24), P(kind="average"), F(32), F(10)],
        [C(5, 8), P(), C(4, 8), P(kind="average"), F(16), F(10)],
        [C(3, 8), P(), C(3, 8), C(3, 16), C(2, 8), P(kind="average"), F(16), F(32), F(10)],
        [C(3, 16), C(3, 16), P(), C(3, 8), P(kind="average"), C(3, 8), F(16), F(10)],
    ],
    ids=["wider", "larger-filters", "deeper", "both"],
)
def test_a_grown_network_starts_as_the_same_function(digits, source, layers):
    pixels, unseen = (torch.tensor(X[..., None], dtype=torch.float32) for X in digits[::2])
    network, share = heir(layers, source, pixels)
    assert share == 1
    torch.testing.assert_close(network(unseen), source(unseen), atol=1e-3, rtol=0)
    # Training normalises by the batch, and must not begin with a jump either.
    torch.testing.assert_close(
        network.output(network.train().features(pixels)), source(pixels), atol=0.1, rtol=0
    )


def test_another_head_keeps_the_convolutions(digits, source):
    pixels = torch.tensor(digits[0][..., None], dtype=torch.float32)
    network, share = heir([C(3, 8), P(), C(3, 8), F(10)], source, pixels)
    assert share == pytest.approx((4608 + 9216) / PARENT.n_multiply_adds)
    maps = network.features(pixels).view(-1, 4, 4, 8).permute(0, 3, 1, 2)
    standardised = ((pixels - source.mean) / source.std).permute(0, 3, 1, 2)
    torch.testing.assert_close(maps, source.hidden[:7](standardised), atol=1e-3, rtol=0)


def test_any_network_can_inherit_from_any_other():
    from sk_metaopt.cnn._guided import GuidedEncoding
    from sk_metaopt.cnn._network import Network

    rng, encoding = np.random.default_rng(0), GuidedEncoding((7, 5, 2), 3, max_layers=6)
    pixels = torch.tensor(rng.random((4, 7, 5, 2)), dtype=torch.float32)
    for _ in range(40):
        position = rng.uniform(*encoding.bounds.T)
        pair = [encoding.decode(position + rng.normal(0, 0.15, len(position))) for _ in range(2)]
        network, source = (Network(one, [0, 0], [1, 1], seed=0) for one in pair)
        inherit(network, pair[0], source, pair[1], pixels)
        assert network(pixels).isfinite().all()
        assert 0 <= inherited_share(*pair) <= 1
