"""Test errors on the nine image sets of the CF-GWO paper, for any optimizers.

All but MNIST and Fashion-MNIST are generated here, and only approximate the published sets.
With --paper, the optimizers pso, alo and fa are the paper's IPPSO, IPALO and IPFA.
"""

import argparse

from cnn_common import SETS, accuracy, ippso, load_set, timed_fit

from sk_metaopt import SwarmArchitectureSearchCNN
from sk_metaopt.optimizers import optimizer_names

PAPER_POPULATION = 40
PAPER_PROTOCOL = {
    "optimizer__population_size": PAPER_POPULATION,
    "guided": False,
    "halving": False,
    "search_epochs": 10,
    "batch_size": 200,
    "scoring": "accuracy",
    "class_weight": None,
    "augment": None,
    "max_parameters": None,
    "max_multiply_adds": None,
}


def make_search(optimizer, seed, args):
    search = SwarmArchitectureSearchCNN(ippso() if optimizer == "pso" else optimizer)
    if args.paper:
        search.set_params(**PAPER_PROTOCOL, n_iter=PAPER_POPULATION * args.generations)
    else:
        search.set_params(max_time=args.seconds or (10 if args.quick else 300))
    return search.set_params(random_state=seed)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--mnist", help="holds MNIST's IDX files; by default they are downloaded")
parser.add_argument("--fashion", help="likewise for Fashion-MNIST")
parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
parser.add_argument("--optimizers", nargs="+", choices=optimizer_names(), default=["cfgwo"])
parser.add_argument("--seeds", type=int, default=1)
parser.add_argument("--quick", action="store_true", help="1,200 images and 10 seconds a fit")
budget = parser.add_mutually_exclusive_group()
budget.add_argument("--seconds", type=float, help="for each fit; 300 by default")
budget.add_argument("--paper", action="store_true", help="the paper's protocol: days on a CPU")
parser.add_argument("--generations", type=int, default=20, help="of 40 networks, with --paper")
args = parser.parse_args()

print("| Set | Optimizer | Seed | Test error (%) | Parameters | Networks | Seconds |")
print("|---|---|---|---|---|---|---|")
for name in args.sets:
    X_train, y_train, X_test, y_test = load_set(name, args.mnist, args.fashion, args.quick)
    for optimizer in args.optimizers:
        for seed in range(args.seeds):
            search = make_search(optimizer, seed, args)
            seconds = timed_fit(search, X_train, y_train)
            error = 100 * (1 - accuracy(search, X_test, y_test))
            print(
                f"| {name} | {optimizer} | {seed} | {error:.2f} | "
                f"{search.best_architecture_.n_parameters:,} | {search.n_iter_} | {seconds:.0f} |",
                flush=True,
            )
