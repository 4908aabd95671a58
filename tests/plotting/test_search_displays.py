import io
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from scipy.stats import expon, loguniform, norm, randint, uniform
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, ParameterSampler
from sklearn.svm import SVC

from sk_metaopt import IOOASearchCV
from sk_metaopt.plotting import (
    ParameterImportanceDisplay,
    ParameterMapDisplay,
    ParameterScoreDisplay,
    ParetoFrontDisplay,
    SearchProgressDisplay,
)

DISPLAYS = [
    SearchProgressDisplay,
    ParameterScoreDisplay,
    ParameterMapDisplay,
    ParameterImportanceDisplay,
]
X, y = load_iris(return_X_y=True)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def search():
    space = {"C": loguniform(1e-3, 1e3), "gamma": loguniform(1e-5, 10)}
    return IOOASearchCV(SVC(), space, n_iter=25, scoring="accuracy", random_state=0).fit(X, y)


def trials(params, scores, status=None, elapsed=None):
    return {
        "params": params,
        "estimated_test_score": np.array(scores, dtype=float),
        "status": status or ["complete"] * len(scores),
        "elapsed": elapsed or list(range(len(scores))),
    }


def sampled(space, score, n_iter=200):
    params = list(ParameterSampler(space, n_iter, random_state=0))
    return {"trials": trials(params, [score(**one) for one in params]), "space": space}


def marks(ax):
    return {points.get_label(): points.get_offsets().tolist() for points in ax.collections}


def panel_for(values, tried=None):
    params = [{"p": value} for value in (values if tried is None else tried)]
    display = ParameterScoreDisplay(trials=trials(params, range(len(params))), space={"p": values})
    return display.plot().axes_[0]


def tick_labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.mark.parametrize("display", DISPLAYS)
def test_a_real_search_renders_with_its_metric_named(display, search):
    figure = display.from_search(search).figure_
    figure.savefig(io.BytesIO(), dpi=30)
    assert any("accuracy" in ax.get_xlabel() + ax.get_ylabel() for ax in figure.axes)


def test_progress_shows_every_candidate_of_a_real_search(search):
    display = SearchProgressDisplay.from_search(search, min_score=-np.inf)
    status, shown = list(search.trials_["status"]), marks(display.ax_)
    assert len(shown["Stopped early (estimate)"]) == status.count("stopped")
    assert len(shown["All folds"]) == status.count("complete")
    assert display.line_.get_ydata()[-1] == shown["Best"][0][1] == search.best_score_


def test_a_grid_with_several_metrics_shows_the_one_that_steered():
    grid = {"C": [0.1, 1, 10], "kernel": ["rbf", "linear"]}
    arguments = {"param_grid": grid, "scoring": ["accuracy", "f1_macro"], "refit": "f1_macro"}
    display = ParameterMapDisplay.from_search(IOOASearchCV(SVC(), **arguments).fit(X, y))
    expected = GridSearchCV(SVC(), **arguments).fit(X, y).cv_results_["mean_test_f1_macro"]
    np.testing.assert_allclose(display.mesh_.get_array(), expected.reshape(3, 2).T)
    assert tick_labels(display.ax_.yaxis) == ["rbf", "linear"]
    assert "f1_macro" in display.mesh_.colorbar.ax.get_ylabel()


def test_only_complete_candidates_move_the_best_so_far():
    status = ["failed", "complete", "stopped", "complete", "complete"]
    table = trials([{}] * 5, [np.nan, 0.5, 0.9, 0.7, 0.6], status, elapsed=[1, 2, 3, 5, 4])
    display = SearchProgressDisplay(trials=table, space={})
    np.testing.assert_equal(display.plot().line_.get_ydata(), [np.nan, 0.5, 0.5, 0.7, 0.7])
    np.testing.assert_equal(display.plot(x="time").line_.get_ydata(), [np.nan, 0.5, 0.5, 0.6, 0.7])
    assert marks(display.ax_)["Stopped early (estimate)"] == [[3, 0.9]]
    assert marks(display.ax_)["Best"] == [[5, 0.7]]
    assert [list(line.get_xdata()) for line in display.ax_.lines[1:]] == [[1]]


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.floats(-1e6, 1e6), st.sampled_from(["complete", "stopped"])),
        min_size=1,
        max_size=20,
    )
)
def test_the_line_ends_at_the_best_complete_score(rows):
    scores, status = map(list, zip(*rows, strict=True))
    display = SearchProgressDisplay(
        trials=trials([{}] * len(rows), scores, status), space={}
    ).plot()
    plt.close(display.figure_)
    best = max((score for score, state in rows if state == "complete"), default=np.nan)
    np.testing.assert_equal(display.line_.get_ydata()[-1], best)


def test_a_diverged_fit_is_marked_and_does_not_flatten_the_rest():
    table = trials([{}] * 9, [-1e12, *np.linspace(-2, -1, 8)])
    ax = SearchProgressDisplay(trials=table, space={}).plot().ax_
    assert ax.get_ylim()[0] > -20
    assert [len(points) for label, points in marks(ax).items() if "Below" in label] == [1]


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (loguniform(1e-4, 1), "log"),
        (expon(scale=100), "log"),
        (uniform(0.001, 1), "linear"),
        (randint(1, 1000), "linear"),
        (norm(5, 10), "linear"),
        (np.logspace(-3, 3, 30), "log"),
        (np.linspace(0.01, 1, 30), "linear"),
        (range(1, 10**9), "linear"),
    ],
)
def test_the_scale_follows_the_space_not_the_values_tried(values, scale):
    tried = [2, 3] if isinstance(values, range) else [0.5, 0.6]
    assert panel_for(values, tried).get_xscale() == scale


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0.1, 0, 1e-5], ["0", "1e-05", "0.1"]),
        ([None, 10, 2], ["2", "10", "None"]),
        ([True, False], ["True", "False"]),
        ([(8,), (8, 4), {0: 1}], ["(8,)", "(8, 4)", "{0: 1}"]),
        ([SVC(C=3), Ridge(), Ridge(2), "drop"], ["SVC", "Ridge()", "Ridge(alpha=2)", "drop"]),
        ([np.mean, lambda x: x, lambda x: -x], ["mean", "<lambda> #1", "<lambda> #2"]),
        (["$a^$", "$5"], ["$a^$", "$5"]),
    ],
)
def test_listed_values_are_labelled(values, labels):
    ax = panel_for(values)
    ax.figure.canvas.draw()
    assert tick_labels(ax.xaxis) == labels


def test_a_candidate_sits_at_the_tick_of_its_value():
    ax = panel_for([None, 10, 2])
    assert np.round(marks(ax)["All folds"]).tolist() == [[2, 0], [1, 1], [0, 2]]


def test_a_long_list_with_none_keeps_few_ticks_and_names_none():
    labels = tick_labels(panel_for([None, *range(1, 60)]).xaxis)
    assert len(labels) < 10
    assert (labels[0], labels[-1]) == ("1", "None")


def test_a_panel_leaves_out_candidates_that_lack_its_parameter():
    space = [{"a": uniform(), "fixed": [1]}, {"b": uniform()}]
    params = [{"a": 0.1, "fixed": 1}, {"b": 0.2}, {"a": 0.3, "fixed": 1}, {"b": 0.4}]
    table = trials(params, [1, 2, 3, 4])
    panels = ParameterScoreDisplay(trials=table, space=space).plot().axes_
    assert {ax.get_xlabel(): marks(ax)["All folds"] for ax in panels} == {
        "a": [[0.1, 1], [0.3, 3]],
        "b": [[0.2, 2], [0.4, 4]],
    }
    with pytest.raises(ValueError, match="sets both 'a' and 'b'"):
        ParameterMapDisplay(trials=table, space=space).plot()


def test_a_cell_prefers_a_real_score_to_an_estimate_and_is_blank_without_either():
    params = [{"a": a, "b": b} for a, b in [(1, "x"), (1, "x"), (1, "x"), (2, "x"), (2, "y")]]
    status = ["complete", "complete", "stopped", "stopped", "failed"]
    table = trials(params, [0.5, 0.6, 0.9, 0.4, np.nan], status)
    display = ParameterMapDisplay(trials=table, space={"a": randint(1, 3), "b": ["x", "y"]}).plot()
    assert display.mesh_.get_array().tolist() == [[0.6, 0.4], [None, None]]


def test_importance_matches_the_variances_of_a_known_function():
    space = {"a": uniform(), "b": loguniform(1e-12, 1e-8), "idle": ["x", "y", "z"]}
    # Both terms are uniform, with ranges 2 and 1, so their variances are as 4 to 1.
    data = sampled(space, lambda a, b, idle: 1e-9 * (2 * a + np.log10(b) / 4))
    importances = ParameterImportanceDisplay(**data).plot().importances_
    assert list(importances) == ["a", "b", "idle"]
    assert list(importances.values()) == pytest.approx([0.8, 0.2, 0], abs=0.05)


def test_importance_credits_the_choice_of_branch_not_the_branch_parameters():
    space = [{"model": ["good"], "a": uniform()}, {"model": ["bad"], "b": uniform()}]
    data = sampled(space, lambda model, **_: model == "good")
    assert ParameterImportanceDisplay(**data).plot().importances_["model"] > 0.95


def test_importance_counts_rare_collapses_unless_told_to_look_at_the_top():
    data = sampled({"a": uniform(), "b": uniform()}, lambda a, b: 0.01 * b - (a < 0.1))
    display = ParameterImportanceDisplay(**data)
    assert (
        0.8 < display.plot().importances_["a"] < display.plot(min_score=-np.inf).importances_["a"]
    )
    assert display.plot(min_score=0).importances_["b"] > 0.6


def test_nothing_is_important_when_all_scores_tie():
    data = sampled({"a": uniform(), "b": uniform()}, lambda a, b: 0.1, n_iter=10)
    assert ParameterImportanceDisplay(**data).plot().importances_ == {"a": 0, "b": 0}


@pytest.mark.parametrize("display", DISPLAYS)
def test_given_axes_are_used(display, search):
    figure, axes = plt.subplots(1, 2)
    drawn = display.from_search(search, ax=axes if display is ParameterScoreDisplay else axes[0])
    assert drawn.figure_ is figure
    assert axes[0].has_data()
    assert plt.get_fignums() == [figure.number]


@pytest.mark.parametrize("display", DISPLAYS)
def test_other_objects_are_refused(display):
    with pytest.raises(NotFittedError, match="Fit this IOOASearchCV"):
        display.from_search(IOOASearchCV(SVC(), {"C": [1, 2]}))
    with pytest.raises(TypeError, match="GridSearchCV has no trials_"):
        display.from_search(GridSearchCV(SVC(), {"C": [1, 2]}))


@pytest.mark.parametrize(
    ("display", "arguments", "message"),
    [
        (SearchProgressDisplay, {"x": "seconds"}, "'candidates' or 'time'"),
        (ParameterScoreDisplay, {"params": "gama"}, r"\['C', 'gamma'\]; got \['gama'\]"),
        (ParameterMapDisplay, {"params": ["C"]}, "needs two parameters"),
        (ParameterMapDisplay, {"n_bins": 0}, "n_bins"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_figure(display, arguments, message, search):
    with pytest.raises(ValueError, match=message):
        display.from_search(search, **arguments)
    assert not plt.get_fignums()


def test_importing_the_displays_does_not_need_matplotlib():
    code = "import sys; sys.modules['matplotlib'] = None; import sk_metaopt.plotting"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_map_picks_the_two_parameters_that_matter():
    space = {name: uniform() for name in "abcd"}
    params = list(ParameterSampler(space, 80, random_state=0))
    scores = [-1e9 if one["a"] < 0.05 else 3 * one["d"] + 2 * one["b"] for one in params]
    ax = ParameterMapDisplay(trials=trials(params, scores), space=space).plot().ax_
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("d", "b")


def test_hopeless_candidates_leave_the_good_ones_room():
    scores = [*[0.1, 0.11, 0.12] * 3, *np.linspace(0.96, 0.99, 15)]
    ax = SearchProgressDisplay(trials=trials([{}] * 24, scores), space={}).plot().ax_
    assert ax.get_ylim()[0] > 0.85


def test_a_search_without_a_space_is_drawn():
    search = IOOASearchCV(SVC(), n_iter=8, cv=2, random_state=0).fit(X, y)
    panels = ParameterScoreDisplay.from_search(search, "C").axes_
    assert panels[0].get_xscale() == "log"


@pytest.mark.parametrize("tried", [(0.012, 0.19), (2, 60), (0.001, 0.09), (3.1, 4.4)])
def test_labels_on_a_short_log_axis_do_not_overlap(tried):
    figure, ax = plt.subplots(figsize=(3.3, 2.6))
    table = trials([{"p": value} for value in tried], [0, 1])
    ParameterScoreDisplay(trials=table, space={"p": loguniform(1e-3, 100)}).plot(ax)
    figure.draw_without_rendering()
    low, high = ax.get_xlim()
    shown = [
        label.get_window_extent()
        for label in ax.get_xticklabels(which="both")
        if label.get_text() and low <= label.get_position()[0] <= high
    ]
    assert len(shown) >= 2
    assert not any(one.overlaps(other) for one, other in combinations(shown, 2))


def test_zero_beside_a_log_range_keeps_the_scale_and_a_cell_of_its_own():
    params = [{"a": a, "b": a > 1} for a in (0, 0.002, 0.05, 3, 80)]
    space = {"a": loguniform(1e-3, 100), "b": [False, True]}
    data = {"trials": trials(params, [5, 4, 3, 2, 1]), "space": space}
    display = ParameterMapDisplay(**data).plot()
    assert display.ax_.get_xscale() == "symlog"
    assert display.mesh_.get_array().compressed().tolist() == [5, 4, 3, 2, 1]
    assert sum(ParameterImportanceDisplay(**data).plot().importances_.values()) == pytest.approx(1)


@pytest.fixture(scope="module")
def trade_off():
    scoring = {"accuracy": "accuracy", "small": lambda svc, X, y: -len(svc.support_)}
    options = {"search_metric": ["accuracy", "small"], "constraints": {"small": (None, -30)}}
    space = {"C": np.geomspace(0.05, 500, 9)}
    return IOOASearchCV(SVC(), space, scoring=scoring, refit="accuracy", **options).fit(X, y)


def test_the_front_is_drawn_among_the_other_candidates(trade_off):
    results, display = trade_off.cv_results_, ParetoFrontDisplay.from_search(trade_off)
    points = np.c_[results["mean_test_small"], results["mean_test_accuracy"]]
    np.testing.assert_array_equal(display.line_.get_xydata(), points[trade_off.pareto_front_])
    drawn = marks(display.ax_)
    np.testing.assert_array_equal(drawn["Breaks a limit"], points[points[:, 0] > -30])
    np.testing.assert_array_equal(drawn["Picked"], points[[trade_off.best_index_]])
    timed = ParetoFrontDisplay.from_search(trade_off, x="fit_time")
    assert timed.ax_.get_xlabel() == "fit_time (s)"
    assert (timed.line_.get_xdata() > 0).all()


def test_only_a_feasible_candidate_is_marked_best(trade_off):
    display = SearchProgressDisplay.from_search(trade_off, min_score=0)
    assert display.line_.get_ydata()[-1] == trade_off.best_score_
    assert len(marks(display.ax_)["Breaks a limit"]) == (~trade_off.trials_["feasible"]).sum()


def test_a_search_for_one_metric_has_no_front(search):
    with pytest.raises(ValueError, match="list of metrics"):
        ParetoFrontDisplay.from_search(search)
