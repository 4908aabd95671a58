import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sk_metaopt import SwarmArchitectureSearchCNN
from sk_metaopt.cnn import Architecture, CNNClassifier, FullyConnected
from sk_metaopt.optimizers import optimizer_names
from sk_metaopt.plotting import (
    ArchitectureConvergenceDisplay,
    ArchitectureDisplay,
    ArchitectureSizeDisplay,
)
from sk_metaopt.search import EarlyStopping

torch = pytest.importorskip("torch", reason="needs the cnn extra")
pytest.importorskip("skorch", reason="needs the cnn extra")

QUICK = {
    "n_iter": 4,
    "search_epochs": 0.5,
    "final_epochs": 1,
    "max_parameters": 6000,
    "device": "cpu",
    "random_state": 0,
}


def quick(**settings):
    return SwarmArchitectureSearchCNN(**{**QUICK, **settings})


def trained(search, column):
    return search.trials_[column][search.trials_["status"] != "rejected"]


@pytest.fixture(scope="module")
def fitted(digits):
    return quick(n_iter=18, final_epochs=6).fit(*digits[:2])


def test_finds_a_good_network(fitted, digits):
    X, y = digits[2:]
    assert fitted.score(X, y) == balanced_accuracy_score(y, fitted.predict(X)) > 0.93
    assert_array_equal(fitted.best_estimator_.predict(X), fitted.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(X), fitted.predict_proba(X))


def test_trials(fitted):
    trials = fitted.trials_
    assert (fitted.n_iter_, fitted.stop_reason_) == (18, "n_iter")
    assert len(trained(fitted, "score")) == 18
    assert len(set(trials["addresses"])) == len(trials["addresses"])
    assert trained(fitted, "n_parameters").max() <= 6000
    assert trials["n_parameters"][trials["status"] == "rejected"].max() > 6000
    assert np.flatnonzero(trials["status"] == "complete").tolist() == [fitted.best_index_]
    assert trials["architecture"][fitted.best_index_] == fitted.best_architecture_
    assert fitted.best_score_ == trials["score"][trials["n_rounds"] == 3].max()


def test_the_best_few_train_on(fitted):
    rounds, first = trained(fitted, "n_rounds"), trained(fitted, "first_score")
    assert np.bincount(rounds).tolist() == [0, 15, 1, 2]
    assert first[rounds > 1].min() >= first[rounds == 1].max()
    assert fitted.n_final_epochs_ == pytest.approx(6, abs=0.11)


def test_final_training_starts_from_the_winners_weights(digits):
    search = quick(search_epochs=3, final_epochs=0.01).fit(*digits[:2])
    assert search.score(*digits[2:]) > 0.85


def test_winner_trains_again_from_json(fitted, digits):
    architecture = Architecture.from_json(fitted.best_architecture_.to_json())
    model = CNNClassifier(architecture, max_epochs=8, random_state=0).fit(*digits[:2])
    assert model.architecture_ == fitted.best_architecture_
    assert model.score(*digits[2:]) > 0.9


def test_plots_show_the_trials(fitted):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    first = trained(fitted, "first_score")
    line = ArchitectureConvergenceDisplay.from_search(fitted).line_
    assert_array_equal(line.get_ydata(), [first[: n + 1].max() for n in range(18)])
    points = ArchitectureSizeDisplay.from_search(fitted).scatter_.get_offsets()
    assert_array_equal(points, np.column_stack([trained(fitted, "n_parameters"), first]))
    bars = ArchitectureDisplay.from_search(fitted).bars_
    assert bars.datavalues[[0, -1]].tolist() == [64, 10]
    pyplot.close("all")


def test_repeats_exactly_and_leaves_global_state_alone(digits):
    X, y = digits[:2]
    first = quick(augment=("shift",), n_iter=10).fit(X, y)
    torch.manual_seed(1)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    # A time limit that does not bind changes nothing.
    second = clone(first).set_params(max_time=10_000).fit(X, y)
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert_array_equal(first.trials_["score"], second.trials_["score"])
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


@pytest.mark.parametrize("optimizer", optimizer_names())
def test_any_optimizer_drives_it(digits, optimizer):
    search = quick(optimizer=optimizer, n_iter=11, search_epochs=0.01, halving=False, max_layers=5)
    search.set_params(final_epochs=0).fit(digits[0][:40], digits[1][:40])
    assert search.n_iter_ == 11
    assert max(len(network.layers) for network in search.trials_["architecture"]) <= 5


def test_the_papers_protocol(digits):
    search = quick(guided=False, halving=False, search_epochs=2, batch_size=40, n_iter=6)
    search.set_params(optimizer__population_size=4, max_parameters=30_000, max_multiply_adds=None)
    search.fit(*digits[:2])
    assert trained(search, "n_images").tolist() == [480] * 6


@pytest.mark.parametrize(("max_layers", "max_fully_connected"), [(2, 1), (4, 3), (20, 1)])
def test_limits_on_layers(digits, max_layers, max_fully_connected):
    search = quick(max_layers=max_layers, max_fully_connected=max_fully_connected, halving=False)
    for network in search.fit(*digits[:2]).trials_["architecture"]:
        assert len(network.layers) <= max_layers
        assert sum(isinstance(one, FullyConnected) for one in network.layers) <= max_fully_connected


def test_limit_on_multiply_adds(digits):
    search = quick(max_multiply_adds=20_000, n_iter=10, halving=False).fit(*digits[:2])
    assert trained(search, "n_multiply_adds").max() <= 20_000


def test_a_small_space_is_exhausted(digits):
    search = quick(n_iter=1000, max_layers=2, max_fully_connected=1, max_parameters=70)
    assert search.fit(digits[0][:20], digits[1][:20] < 5).stop_reason_ == "exhausted"


def test_subsample_shortens_the_search_only(digits):
    search = quick(subsample=64, search_epochs=1, halving=False).fit(*digits[:2])
    assert trained(search, "n_images").tolist() == [64] * 4
    assert search.n_final_epochs_ * 300 == 320


def test_hold_out_is_stratified_and_never_trained_on(convolutions):
    y = np.repeat(["common", "rare", "single"], [90, 10, 1])
    X = np.arange(101.0)[:, None, None] * np.ones((4, 5))
    seen, held = set(), []

    def remember(module, maps):
        if module.training and maps.shape[1:] == (1, 4, 5):
            seen.update(np.rint(maps[:, 0, 0, 0].numpy() * X.std() + X.mean()).tolist())
        return maps

    def scorer(model, X, y):
        held.append((X[:, 0, 0].tolist(), y))
        return -log_loss(y, model.predict_proba(X.copy()), labels=model.classes_)

    convolutions.hook = remember
    quick(n_iter=1, search_epochs=2, final_epochs=0, scoring=scorer).fit(X, y)
    assert sorted(held[0][1]) == ["common"] * 18 + ["rare"] * 2
    assert seen == set(range(101)) - set(held[0][0])


def test_always_answering_the_majority_earns_nothing():
    search = quick(class_weight=None).fit(np.zeros((100, 5, 5)), np.arange(100) < 10)
    assert set(trained(search, "score")) == {0.5}


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss", "f1"])
def test_named_scorers(digits, scoring):
    search = quick(n_iter=1, search_epochs=3, scoring=scoring).fit(digits[0], digits[1] < 5)
    assert search.best_score_ > (-0.6 if scoring == "neg_log_loss" else 0.75)


@pytest.mark.parametrize("mirror_images", [False, True])
def test_mirroring_is_used_only_where_it_keeps_the_labels(mirror_images):
    y = np.arange(120) % 3
    X = np.random.default_rng(0).normal(0, 0.1, (120, 8, 8))
    X[y == 0, :4] += 1
    X[y == 1, 4:, : 4 if mirror_images else 8] += 1
    X[y == 2, 4:, 4:] += mirror_images
    search = quick(n_iter=1, search_epochs=10, final_epochs=20).fit(X, y)
    assert ("flip" in search.augment_) != mirror_images
    assert search.score(X, y) == 1


def test_shifts_are_not_used_where_position_is_the_label():
    y = np.arange(120) % 2
    X = np.random.default_rng(0).normal(0, 0.1, (120, 8, 8))
    X[np.arange(120), 3 + y] += 1
    search = quick(n_iter=1, search_epochs=10, final_epochs=20, max_layers=2, max_fully_connected=1)
    assert search.fit(X, y).augment_ == ("flip",)


@pytest.mark.parametrize("final_epochs", ["auto", 0])
def test_max_time_covers_the_whole_fit(digits, clock, final_epochs):
    search = quick(n_iter=None, max_time=60, search_epochs="auto", final_epochs=final_epochs)
    search.set_params(inherit=False).fit(*digits[:2])
    assert 40 < clock() <= 60
    assert (search.stop_reason_, search.n_iter_ > 2) == ("max_time", True)
    assert search.score(*digits[2:]) > 0.7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_time": 0.01}, "too small to train even one network"),
        ({"max_parameters": 5}, "rejected: over max_parameters"),
        ({"learning_rate": 1e30}, "All 4 networks failed.*diverged"),
        ({"max_layers": 3}, "less than max_layers"),
        ({"optimizer": "wolf"}, "wolf"),
        ({"scoring": "precise"}, "scoring"),
    ],
)
def test_hopeless_settings_say_why(digits, settings, message):
    with pytest.raises(ValueError, match=message):
        quick(**settings).fit(*digits[:2])


@pytest.mark.parametrize(
    ("fault", "message"),
    [(lambda maps: maps * np.nan, "diverged"), (lambda maps: torch.empty(2**60), "allocate")],
)
def test_a_broken_candidate_fails_alone(digits, convolutions, fault, message):
    convolutions.hook = lambda module, maps: fault(maps) if convolutions.count == 1 else maps
    search = quick().fit(*digits[:2])
    assert trained(search, "status").tolist().count("failed") == 1
    assert message in trained(search, "error")[0]
    assert search.score(*digits[2:]) > 0.5


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("MPS backend out of memory (MPS allocated: 17.6 GB, max allowed: 18.1 GB)."),
        RuntimeError("Invalid buffer size: 36.00 GB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        torch.AcceleratorError("CUDA error: out of memory"),
        torch.OutOfMemoryError(),
    ],
    ids=repr,
)
def test_out_of_memory_on_any_device_fails_one_candidate(digits, convolutions, error):
    def fail_once(module, maps):
        if convolutions.count == 1:
            raise error
        return maps

    convolutions.hook = fail_once
    assert trained(quick(n_iter=2).fit(*digits[:2]), "status").tolist() == ["failed", "complete"]


def test_failed_final_training_keeps_the_searched_weights(digits, convolutions):
    X, y = digits[:2]
    expected = quick(final_epochs=0).fit(X, y)
    n_in_search, convolutions.count = convolutions.count, 0
    convolutions.hook = lambda _, maps: maps * np.nan if convolutions.count > n_in_search else maps
    with pytest.warns(RuntimeWarning, match="final training failed"):
        search = quick().fit(X, y)
    convolutions.hook = lambda _, maps: maps
    assert_array_equal(search.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize(
    ("share", "exception", "reason"),
    [
        (0.2, KeyboardInterrupt, "interrupted"),
        (0.6, KeyboardInterrupt, "interrupted"),
        (0.97, KeyboardInterrupt, "interrupted"),
        (0.3, OSError, "error"),
    ],
    ids=["swarm", "halving", "final", "error"],
)
def test_an_exception_keeps_results_and_the_checkpoint_resumes(
    digits, tmp_path, convolutions, share, exception, reason
):
    X, y = digits[:2]
    whole = quick(n_iter=10).fit(X, y)
    total, convolutions.count = convolutions.count, 0

    def interrupt(module, maps):
        if convolutions.count == int(share * total):
            raise exception
        return maps

    convolutions.hook = interrupt
    search = quick(n_iter=10, checkpoint=tmp_path / "search.sqlite")
    with pytest.raises(exception):
        search.fit(X, y)
    assert search.stop_reason_ == reason
    assert search.best_architecture_ in whole.trials_["architecture"]
    assert search.predict(X).shape == y.shape

    convolutions.hook, convolutions.count = lambda module, maps: maps, 0
    search.fit(X, y)
    # Two stored rounds are run again as a check.
    assert convolutions.count < total or share < 0.5
    assert_array_equal(search.trials_["score"], whole.trials_["score"])
    assert_array_equal(search.predict_proba(X), whole.predict_proba(X))


def test_a_callback_sees_every_round(digits):
    seen = []
    search = quick(callback=lambda progress: seen.append(progress) or 1).fit(*digits[:2])
    assert search.stop_reason_ == "n_iter"
    assert [progress.n_candidates for progress in seen] == [1, 2, 3, 4, 4, 4]
    networks = [progress.params["architecture"] for progress in seen]
    assert networks[:4] == trained(search, "architecture").tolist()
    assert seen[3].best_score == trained(search, "first_score").max()
    assert seen[-1].best_score == search.best_score_
    assert seen[-1].best_params == {"architecture": search.best_architecture_}


def test_a_callback_ends_the_search_and_the_winner_is_still_trained(digits):
    search = quick(callback=EarlyStopping(target=0), final_epochs=8).fit(*digits[:2])
    assert (search.stop_reason_, search.n_iter_) == ("callback", 1)
    assert search.score(*digits[2:]) > 0.85


def test_in_a_pipeline_with_a_progress_bar(digits, capsys):
    search = quick(n_iter=1, final_epochs=8, image_shape=(8, 8), verbose=1)
    pipeline = make_pipeline(MinMaxScaler(), search)
    assert cross_val_score(pipeline, digits[0].reshape(-1, 64), digits[1], cv=2).min() > 0.6
    assert "100%" in capsys.readouterr().err


@parametrize_with_checks(
    [
        quick(n_iter=1, final_epochs=4, image_shape=(1, -1), max_layers=3, max_fully_connected=1),
        CNNClassifier("4.60 24.1", max_epochs=5, image_shape=(1, -1)),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
