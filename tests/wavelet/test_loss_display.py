import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sk_metaopt import MetaheuristicWNNClassifier
from sk_metaopt.plotting import LossCurveDisplay

Figure = pytest.importorskip("matplotlib.figure").Figure
X, y = load_iris(return_X_y=True)


def test_draws_the_curve_of_a_network_inside_a_pipeline_inside_a_search():
    network = MetaheuristicWNNClassifier(method="paper", max_evals=200)
    search = GridSearchCV(make_pipeline(network), {}, cv=2).fit(X, y)
    display = LossCurveDisplay.from_estimator(search, name="QASHO", ax=Figure().subplots())
    np.testing.assert_array_equal(display.line_.get_ydata(), search.best_estimator_[-1].loss_curve_)
    assert display.ax_.get_ylabel() == "Training RMSE"
    assert [text.get_text() for text in display.ax_.get_legend().get_texts()] == ["QASHO"]


def test_says_why_there_is_no_curve():
    with pytest.raises(NotFittedError):
        LossCurveDisplay.from_estimator(MetaheuristicWNNClassifier())
    with pytest.raises(TypeError, match="DecisionTreeClassifier has no loss_curve_"):
        LossCurveDisplay.from_estimator(DecisionTreeClassifier().fit(X, y))
