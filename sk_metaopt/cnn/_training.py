"""The training loop: images stay on the device, and nothing touches torch's global state."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil, inf, isfinite, prod
from time import perf_counter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sk_metaopt.cnn._architecture import Architecture, assemble
from sk_metaopt.cnn._augmentation import augmented
from sk_metaopt.cnn._layers import Convolution
from sk_metaopt.cnn._network import Network
from sk_metaopt.cnn._pixel_scale import Scale, measure_pixels

_FILTER_RATE_FACTOR = 4
_FINE_TUNING_RATE_FACTOR = 1 / 50
_WEIGHT_DECAY = 0.05
_MOMENTUM = 0.9
_LABEL_SMOOTHING = 0.1
_WARM_UP = 0.05
# The clock takes over the schedule only when it is this far ahead of the steps, so that
# training which keeps its time repeats exactly.
_CLOCK_SLACK = 0.05
_VALUES_PER_PREDICTION_BATCH = 2**16
# The CPU, MPS, and CUDA's driver and libraries have no exception class of their own for it.
_NO_MEMORY = re.compile(
    r"DefaultCPUAllocator|bad_alloc|out.of.(device.|host.)?memory"
    r"|Invalid buffer size|ALLOC\w*_FAILED",
    re.IGNORECASE,
)
_DIVERGED = "training diverged; try a smaller learning_rate"


def resolve_device(device: str | torch.device) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (AssertionError, ImportError, RuntimeError) as error:
        raise ValueError(f"device={device!r} is not available: {error}") from error


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 runs in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def is_candidates_fault(error: Exception) -> bool:
    """Whether one network diverged or ran out of memory, which others may not."""
    return isinstance(error, FloatingPointError | MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and bool(_NO_MEMORY.search(str(error)))
    )


def as_tensor(images: NDArray) -> Tensor:
    """Share the array's memory where torch can."""
    return torch.from_numpy(np.require(images, requirements=["C", "W"]))


def prediction_batch_size(network: Any, image_shape: tuple[int, ...]) -> int:
    fitting = ceil(_VALUES_PER_PREDICTION_BATCH / prod(image_shape))
    return min(512, max(network.fewest_in_batch, fitting))


@dataclass
class Trainer:
    """Builds and trains networks on one set of images of shape (n, height, width, channels)."""

    images: NDArray
    labels: NDArray
    class_weight: NDArray
    batch_size: int
    learning_rate: float
    device: torch.device
    bfloat16: bool
    n_images_trained: int = 0
    scale: Scale | None = None

    def __post_init__(self) -> None:
        self._pixels = as_tensor(self.images).to(self.device)
        self._labels = torch.tensor(self.labels, dtype=torch.int64, device=self.device)
        self._weights = torch.tensor(self.class_weight, dtype=torch.float32, device=self.device)
        self.mean, self.std, self.limits = self.scale or measure_pixels(self.images)
        # torch spends seconds on imports at its first network and optimizer. Paying now keeps
        # that out of every timing.
        smallest = assemble([Convolution(1, 1)], (1, 1, 1), 2)
        _Update(Network(smallest, [0], [1], seed=0), self.learning_rate)

    def build(self, architecture: Architecture, seed: int) -> Network:
        network = Network(architecture, self.mean, self.std, seed, self.limits)
        # Starting from the classes' weighted shares saves a short training from learning them.
        mass = np.bincount(self.labels) * self.class_weight
        shares = (1 - _LABEL_SMOOTHING) * mass / mass.mean() + _LABEL_SMOOTHING
        network.output.bias.detach().copy_(torch.from_numpy(np.log(shares)))
        return network.to(self.device)

    def pixels(self, rows: NDArray) -> Tensor:
        return self._pixels[torch.tensor(rows, device=self.device)]

    @torch.enable_grad()
    def train(
        self,
        network: nn.Module,
        rows: NDArray,
        n_images: int,
        *,
        seed: int,
        augment: Collection[str] = (),
        seconds: float = inf,
        by_clock: bool = False,
        gently: bool = False,
        report: Callable[[float], None] = lambda progress: None,
    ) -> int:
        """Run one learning-rate cycle over ``n_images`` drawn from ``rows``; return how many ran.

        The cycle speeds up so as to end within ``seconds``; ``by_clock`` says that this is
        expected from the start. Pretrained weights are trained ``gently``. Divergence raises
        FloatingPointError.
        """
        started = perf_counter()
        generator = torch.Generator(self.device).manual_seed(seed)
        batch_size = min(self.batch_size, len(rows))
        n_steps = ceil(n_images / batch_size)
        update = _Update(network, self.learning_rate, gently)
        norms = [m for m in network.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]
        network.train()
        slack = 0.0 if by_clock else _CLOCK_SLACK
        n_done = 0
        for batch in islice(self._batches(rows, batch_size, generator), n_steps):
            clock = (perf_counter() - started) / seconds if seconds > 0 else inf
            progress = max((n_done + 0.5) / n_steps, (clock - slack) / (1 - slack))
            if progress >= 1:
                break
            if n_done < 10:
                # A plain average at first: short cycles must not inherit stale statistics.
                for norm in norms:
                    norm.momentum = 1 / (n_done + 1)
            pixels = augmented(self._pixels[batch], augment, generator)
            with self._precision():
                logits = network(pixels, generator)
            loss = self._loss(logits.float(), self._labels[batch])
            loss.backward()
            update(min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP)))
            n_done += 1
            self.n_images_trained += batch_size
            # Reading the loss makes a GPU wait, so it is done seldom.
            if n_done % 16 == 0 and not isfinite(loss.item()):
                break
            report(progress)
        if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
            raise FloatingPointError(_DIVERGED)
        return n_done * batch_size

    @torch.no_grad()
    def probabilities(self, network: nn.Module, images: NDArray) -> NDArray:
        network.eval()
        batches = as_tensor(images).split(prediction_batch_size(network, images.shape[1:]))
        with self._precision():
            logits = torch.cat([network(batch.to(self.device)) for batch in batches])
        if not logits.isfinite().all():
            raise FloatingPointError(_DIVERGED)
        return logits.cpu().double().softmax(dim=1).numpy()

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=bool(self.bfloat16))

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        # Weights apply to whole images: torch's own would also tilt the smoothed targets.
        losses = nn.functional.cross_entropy(
            logits, labels, reduction="none", label_smoothing=_LABEL_SMOOTHING
        )
        return (losses * self._weights[labels]).mean()

    def _batches(self, rows: NDArray, size: int, generator: torch.Generator) -> Iterator[Tensor]:
        """Full batches without end, from one shuffled pass after another."""
        pool = torch.tensor(rows, device=self.device)
        waiting = pool[:0]
        while True:
            order = torch.randperm(len(pool), generator=generator, device=self.device)
            waiting = torch.cat([waiting, pool[order]])
            n_ready = len(waiting) // size * size
            yield from waiting[:n_ready].split(size)
            waiting = waiting[n_ready:]


class _Update:
    """AdamW, except that new filters follow their orthogonalised momentum (Muon)."""

    def __init__(self, network: nn.Module, learning_rate: float, gently: bool = False) -> None:
        self.learning_rate = learning_rate * (_FINE_TUNING_RATE_FACTOR if gently else 1)
        parameters = list(network.parameters())
        network.zero_grad()
        self.filters = [(p, torch.zeros_like(p)) for p in parameters if p.ndim == 4 and not gently]
        weights = [p for p in parameters if p.ndim == 2 or (p.ndim > 2 and gently)]
        groups = [
            {"params": weights, "weight_decay": _WEIGHT_DECAY},
            {"params": [p for p in parameters if p.ndim < 2], "weight_decay": 0.0},
        ]
        self.adam = torch.optim.AdamW(groups, fused=True)

    @torch.no_grad()
    def __call__(self, factor: float) -> None:
        for group in self.adam.param_groups:
            group["lr"] = factor * self.learning_rate
        self.adam.step()
        self.adam.zero_grad()
        rate = factor * self.learning_rate * _FILTER_RATE_FACTOR
        for weight, velocity in self.filters:
            assert weight.grad is not None
            velocity.mul_(_MOMENTUM).add_(weight.grad)
            direction = weight.grad.add_(velocity, alpha=_MOMENTUM).permute(0, 2, 3, 1)
            step = _orthogonalised(direction.flatten(1)).view(direction.shape)
            weight.mul_(1 - rate * _WEIGHT_DECAY).sub_(step.permute(0, 3, 1, 2), alpha=rate)
            weight.grad = None


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Bring the singular values near one by Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(3):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
