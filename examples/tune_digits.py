"""Tune a scaler, PCA and SVC Pipeline on the digits that ship with scikit-learn."""

from scipy.stats import loguniform, randint
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sk_metaopt import IOOASearchCV

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
pipeline = make_pipeline(StandardScaler(), PCA(), SVC())
space = {
    "pca__n_components": randint(5, 61),
    "svc__C": loguniform(1e-2, 1e4),
    "svc__gamma": loguniform(1e-5, 10),
}
search = IOOASearchCV(pipeline, space, verbose=1, random_state=0).fit(X_train, y_train)

n_candidates, n_fits = len(search.trials_["params"]), search.trials_["n_splits"].sum()
print(f"Tried {n_candidates} candidates in {n_fits} fits; stopped by {search.stop_reason_}.")
print(f"Best parameters: {search.best_params_}")
print(f"Cross-validated accuracy: {search.best_score_:.4f}")
print(f"Test accuracy: {search.score(X_test, y_test):.4f}")
