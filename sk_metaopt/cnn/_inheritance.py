"""A network that starts from another's weights.

A child with more maps, more neurons or further convolutions starts as the very same function.
Any other child takes over the layers up to the first that does not correspond.
"""

from collections.abc import Iterator
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from sk_metaopt.cnn._architecture import Architecture
from sk_metaopt.cnn._layers import Convolution, FullyConnected, Pooling, Shape

if TYPE_CHECKING:
    from torch import Tensor, nn

    from sk_metaopt.cnn._network import Network


class _Weighted(NamedTuple):
    layer: Convolution | FullyConnected
    before: Shape
    after: Shape

    @property
    def role(self) -> tuple:
        """What two layers must share for the weights of one to serve the other."""
        return type(self.layer), self.before[:-1], self.after[:-1]


def _weighted(architecture: Architecture) -> list[_Weighted]:
    steps = architecture._walk()
    return [_Weighted(layer, *shapes) for layer, *shapes in steps if not isinstance(layer, Pooling)]


def _matches(child: Architecture, parent: Architecture) -> Iterator[int | None]:
    """For the child's leading weighted layers, the parent's; None for one that is put between."""
    ours, theirs, index = _weighted(child), _weighted(parent), 0
    for place, one in enumerate(ours):
        is_output, from_output = place == len(ours) - 1, index == len(theirs) - 1
        if one.role == theirs[index].role and is_output == from_output:
            yield index
            index += 1
        # After a ReLU, another changes nothing.
        elif index and one.before[:-1] == one.after[:-1] and not is_output:
            yield None
        else:
            return


def inherited_share(child: Architecture, parent: Architecture) -> float:
    """How much of the parent's work on an image the child would take over."""
    ours, theirs = _weighted(child), _weighted(parent)
    work = 0
    for one, index in zip(ours, _matches(child, parent), strict=False):
        if index is not None:
            pair = one, theirs[index]
            n_weights = min(each.layer._n_weights(each.before) for each in pair)
            work += n_weights * prod(one.after[:-1])
    return work / parent.n_multiply_adds


def inherit(
    network: Network, child: Architecture, source: Network, parent: Architecture, pixels: Tensor
) -> None:
    """Give a new ``network`` the weights of ``source``, and normalise it on ``pixels``."""
    import torch

    ours, theirs = _weighted(child), _weighted(parent)
    modules, sources = network.weighted_modules(), source.weighted_modules()
    # So many leading maps mean what the parent's do. New maps stay random, and start unheard.
    n_known, hooks = child.image_shape[2], []
    with torch.no_grad():
        for one, (module, norm), index in zip(ours, modules, _matches(child, parent), strict=False):
            weight = _by_input_map(module, one)
            if index is None:
                n_known = min(n_known, len(weight))
                given = torch.eye(n_known, device=weight.device)
                given = given.view(n_known, n_known, *[1] * (weight.ndim - 2))
            else:
                source_module, source_norm = sources[index]
                given = _by_input_map(source_module, theirs[index])[: len(weight), :n_known]
                n_known = len(given)
                if norm is None or source_norm is None:
                    module.bias.copy_(source_module.bias)
                else:
                    for name in ("weight", "bias", "running_mean", "running_var"):
                        getattr(norm, name)[:n_known] = getattr(source_norm, name)[:n_known]
            _centre(weight[:n_known], given)
            if norm is not None:
                hooks.append(norm.register_forward_pre_hook(_Renormalise(n_known)))
        network.eval()(pixels)
    for hook in hooks:
        hook.remove()


def _by_input_map(module: nn.Conv2d | nn.Linear, one: _Weighted) -> Tensor:
    """A view of the weights as (outputs, input maps), then rows and columns if there are any."""
    if isinstance(one.layer, FullyConnected):
        return module.weight.view(-1, *one.before).movedim(-1, 1)
    return module.weight


def _centre(weight: Tensor, given: Tensor) -> None:
    """Set ``weight`` to ``given``, with zeros for further inputs and around smaller filters."""
    into, out_of = [slice(None), slice(given.shape[1])], [slice(None)] * 2
    for side, other in zip(weight.shape[2:], given.shape[2:], strict=True):
        common = min(side, other)
        for slices, length in ((into, side), (out_of, other)):
            start = (length - 1) // 2 - (common - 1) // 2
            slices.append(slice(start, start + common))
    weight.zero_()[*into] = given[*out_of]


class _Renormalise(NamedTuple):
    """Training normalises by what a batch holds, so the known maps must keep their values then."""

    n_known: int

    def __call__(self, norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        assert norm.running_mean is not None and norm.running_var is not None
        values, known = inputs[0].transpose(0, 1).flatten(1), slice(self.n_known)
        mean, variance = values.mean(dim=1), values.var(dim=1, correction=0)
        slope = norm.weight / (norm.running_var + norm.eps).sqrt()
        norm.bias[known] += (slope * (mean - norm.running_mean))[known]
        norm.weight[known] = (slope * (variance + norm.eps).sqrt())[known]
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
