"""The search that hands its weights down, on a clock that only the networks' work moves."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sk_metaopt import SwarmArchitectureSearchCNN

pytest.importorskip("torch", reason="needs the cnn extra")
pytest.importorskip("skorch", reason="needs the cnn extra")


def search(**settings):
    model = SwarmArchitectureSearchCNN(max_parameters=6000, device="cpu", random_state=0)
    return model.set_params(**settings)


def children(model):
    return np.flatnonzero([parent is not None for parent in model.trials_["parent"]])


@pytest.fixture(scope="module")
def family(digits):
    return search(n_iter=14, inherit=True, search_epochs=1, final_epochs=0).fit(*digits[:2])


def test_children_start_where_their_parent_stood(family):
    trials, young = family.trials_, children(family)
    assert (family.n_iter_, len(young)) == (14, 6)
    assert set(trials["parent"][young]) <= set(trials["architecture"])
    # Each has had one round of its own, as the starting networks had for their first score.
    assert set(trials["n_rounds"][young]) <= {3, 4}
    afresh = np.delete(trials["first_score"], young)
    assert np.sum(trials["first_score"][young] > np.nanmax(afresh) + 0.1) >= 2


def test_the_winner_keeps_all_the_training_before_it(family, digits):
    assert family.trials_["n_rounds"][family.best_index_] == 4
    assert family.score(*digits[2:]) > 0.88


def test_a_family_resumes_from_its_checkpoint(family, digits, tmp_path):
    model = clone(family).set_params(checkpoint=tmp_path, n_iter=11).fit(*digits[:2])
    stored = model.trials_["elapsed"][children(model)]
    model.fit(*digits[:2])
    assert_array_equal(model.trials_["elapsed"][children(model)], stored)
    whole = clone(model).set_params(checkpoint=None).fit(*digits[:2])
    assert_array_equal(model.predict_proba(digits[2]), whole.predict_proba(digits[2]))


def test_a_failed_child_leaves_its_parent_in_the_lead(digits, convolutions):
    def spoil_children(progress):
        if progress.n_candidates == 8 and len(rounds) == 9:
            convolutions.hook = lambda module, maps: maps * np.nan
        elif progress.n_candidates == 9:
            convolutions.hook = lambda module, maps: maps
        rounds.append(progress)

    rounds = []
    model = search(n_iter=9, inherit=True, search_epochs=1, final_epochs=0, callback=spoil_children)
    trials = model.fit(*digits[:2]).trials_
    (child,) = children(model)
    assert trials["status"][child] == "failed"
    assert model.best_architecture_ == trials["parent"][child]
    assert model.score(*digits[2:]) > 0.7


@pytest.mark.parametrize("max_time", [40, 150])
def test_the_final_training_gets_most_of_the_time_and_uses_it_up(digits, clock, max_time):
    ends = []
    model = search(max_time=max_time, callback=lambda progress: ends.append(clock()))
    model.fit(*digits[:2])
    assert ends[-1] < 0.35 * max_time
    assert 0.97 * max_time < clock() <= max_time
    assert model.score(*digits[2:]) > 0.9


def test_the_winner_grows_within_the_limits_and_keeps_what_it_learnt(digits, clock):
    model = search(max_time=1000, max_parameters=200_000, max_layers=7, callback=lambda _: True)
    # The final training is one step.
    model.set_params(final_epochs=0.01).fit(*digits[:2])
    searched, final = model.trials_["architecture"][model.best_index_], model.best_architecture_
    assert searched.n_parameters < final.n_parameters <= 200_000
    assert len(searched.layers) < len(final.layers) <= 7
    module = model.best_estimator_.module_
    assert sum(one.numel() for one in module.parameters()) == final.n_parameters
    assert model.score(*digits[2:]) > 0.9


def test_a_callback_that_ends_the_search_does_not_wait_for_the_clock(digits, clock):
    model = search(max_time=2000, max_parameters=1000, callback=lambda _: True)
    model.fit(digits[0][:32], digits[1][:32])
    assert (model.stop_reason_, model.n_iter_) == ("callback", 1)
    assert clock() < 200


def test_children_that_gain_nothing_end_the_search(clock):
    X, y = np.zeros((2000, 4, 4)), np.arange(2000) % 2
    model = search(max_time=100, max_parameters=1000, search_epochs=0.01, inherit=True).fit(X, y)
    assert (model.stop_reason_, len(children(model))) == ("no_gain", 6)


@pytest.mark.parametrize("inherit", ["auto", False])
def test_a_stored_search_goes_on_in_the_way_that_it_began(digits, clock, tmp_path, inherit):
    model = search(max_time=40, checkpoint=tmp_path, inherit=inherit, final_epochs=1)
    first = model.fit(*digits[:2]).trials_
    again = model.set_params(inherit="auto").fit(*digits[:2]).trials_
    assert (len(children(model)) > 0) == (inherit == "auto")
    n_rows = min(len(first["status"]), len(again["status"]))
    assert_array_equal(again["elapsed"][:n_rows], first["elapsed"][:n_rows])
