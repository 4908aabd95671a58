"""Images trained a second on a two-convolution network, against skorch with its defaults.

Whole calls of fit are timed, in turns. skorch is spared its validation split and its printing.
"""

import argparse
from statistics import median

import numpy as np
import torch
from cnn_common import TWO_CONVOLUTIONS, fashion_mnist, timed_fit
from skorch import NeuralNetClassifier
from torch import nn

from sk_metaopt.cnn import CNNClassifier


def plain_module():
    """The same layers, as they are usually written."""
    return nn.Sequential(
        *(nn.Conv2d(1, 32, 3, padding=1, bias=False), nn.BatchNorm2d(32), nn.ReLU(inplace=True)),
        nn.MaxPool2d(2),
        *(nn.Conv2d(32, 64, 3, padding=1, bias=False), nn.BatchNorm2d(64), nn.ReLU(inplace=True)),
        nn.MaxPool2d(2),
        nn.Flatten(),
        *(nn.Linear(64 * 7 * 7, 128, bias=False), nn.BatchNorm1d(128), nn.ReLU(inplace=True)),
        nn.Dropout(0.2),
        nn.Linear(128, 10),
    )


def skorch_net(module):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    settings = {"max_epochs": 1, "train_split": None, "verbose": 0, "device": device}
    return NeuralNetClassifier(module, criterion=nn.CrossEntropyLoss, **settings)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--folder", help="holds the IDX files; by default they are downloaded")
parser.add_argument("--images", type=int, default=6400)
parser.add_argument("--repeats", type=int, default=3)
args = parser.parse_args()

X, y = (part[: args.images] for part in fashion_mnist(args.folder)[:2])
floats = X.astype(np.float32)
ours = CNNClassifier(TWO_CONVOLUTIONS, max_epochs=1).fit(X[:128], y[:128])
contenders = {
    "CNNClassifier": (ours, X),
    "skorch, the usual module": (skorch_net(plain_module()), floats[:, None] / 255),
    "skorch, CNNClassifier's module": (skorch_net(ours.net_.module_), floats[..., None]),
}
assert sum(p.numel() for p in plain_module().parameters()) == TWO_CONVOLUTIONS.n_parameters

rates = {name: [] for name in contenders}
for model, images in contenders.values():
    model.fit(images[:128], y[:128])
for _ in range(args.repeats):
    for name, (model, images) in contenders.items():
        rates[name].append(len(y) / timed_fit(model, images, y))

print(f"{torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}")
for name, values in rates.items():
    ratio = median(rates["CNNClassifier"]) / median(values)
    print(f"{name:31} {median(values):7,.0f} images a second; ours is {ratio:.2f} times that")
