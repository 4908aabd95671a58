"""Time and peak memory of a search of 30 s on generated tables of up to a million rows.

Each case runs in a process of its own, on one thread, beside cross_val_score of the untuned model.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from sk_metaopt import IOOASearchCV

MODELS = {
    "LightGBM": LGBMClassifier(n_jobs=1, verbose=-1),
    "scaler, logistic regression": make_pipeline(StandardScaler(), LogisticRegression()),
}
JUDGING = {"cv": 3, "scoring": "roc_auc"}


def measure(name, n_rows, tunes):
    threadpool_limits(1)
    X, y = make_classification(n_rows, 20, n_informative=12, n_clusters_per_class=8, random_state=0)
    start, n_tried = time.perf_counter(), 1
    if tunes:
        search = IOOASearchCV(
            MODELS[name], n_iter=None, max_time=30, refit=False, random_state=0, **JUDGING
        ).fit(X, y)
        score, n_tried = search.best_score_, len(search.trials_["params"])
    else:
        score = cross_val_score(MODELS[name], X, y, **JUDGING).mean()
    return {
        "model": name,
        "rows": n_rows,
        "run": "search" if tunes else "untuned",
        "candidates": n_tried,
        "AUC": round(score, 4),
        "seconds": round(time.perf_counter() - start, 1),
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
    }


if __name__ == "__main__":
    cases = [(m, n, tunes) for m in MODELS for n in (100_000, 1_000_000) for tunes in (False, True)]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = pool.map(measure, *zip(*cases, strict=True))
        print(pd.DataFrame(rows).to_markdown(index=False))
