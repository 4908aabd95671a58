"""The accuracy figures of remote sensing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sk_metaopt.hyperspectral._scene import ClassNames, check_labels, names_by_label


@dataclass(frozen=True, eq=False, repr=False)
class AccuracyReport:
    """What :func:`accuracy_report` returns. It prints as a table.

    Attributes
    ----------
    overall_accuracy : float
        The share of labelled pixels that are right.
    average_accuracy : float
        The mean producer's accuracy of the classes that have labelled pixels.
    kappa : float
        Cohen's kappa; NaN if truth and prediction are all one class.
    classes : ndarray of shape (n_classes,)
        The labels that occur in the truth or the prediction. They order the arrays below.
    class_names : list of str
        Their names; empty where none was given.
    support : ndarray of shape (n_classes,)
        The number of labelled pixels.
    producer_accuracy : ndarray of shape (n_classes,)
        Recall; NaN for a class without labelled pixels.
    user_accuracy : ndarray of shape (n_classes,)
        Precision; NaN for a class that was never predicted.
    confusion_matrix : ndarray of shape (n_classes, n_classes)
        True classes in rows, predicted ones in columns.

    Examples
    --------
    >>> from sk_metaopt.hyperspectral import accuracy_report
    >>> accuracy_report([1, 1, 2, 2], [1, 2, 2, 2]).producer_accuracy.tolist()
    [0.5, 1.0]
    """

    overall_accuracy: float
    average_accuracy: float
    kappa: float
    classes: np.ndarray
    class_names: list[str]
    support: np.ndarray
    producer_accuracy: np.ndarray
    user_accuracy: np.ndarray
    confusion_matrix: np.ndarray

    def __repr__(self) -> str:
        titles = [f"{c} {name}" for c, name in zip(self.classes, self.class_names, strict=True)]
        width = max(len("class"), *map(len, titles))
        lines = [f"{'class':<{width}}   pixels  producer's  user's"]
        for title, pixels, *shares in zip(
            titles, self.support, self.producer_accuracy, self.user_accuracy, strict=True
        ):
            producer, user = ("-" if np.isnan(share) else f"{share:.4f}" for share in shares)
            lines.append(f"{title:<{width}}  {pixels:>7}  {producer:>10}  {user:>6}")
        lines.append(
            f"overall {self.overall_accuracy:.4f}, average {self.average_accuracy:.4f}, "
            f"kappa {self.kappa:.4f}"
        )
        return "\n".join(lines)


def accuracy_report(
    y_true: ArrayLike, y_pred: ArrayLike, *, class_names: ClassNames | None = None
) -> AccuracyReport:
    """Compute overall and average accuracy, kappa and the figures of each class.

    Parameters
    ----------
    y_true : array-like
        The labels of the **test** pixels, as a list or a map. Pixels labelled 0 are left out.
    y_pred : array-like of the same shape
        The predictions. A 0, as at a map's invalid pixels, counts as wrong.
    class_names : mapping or sequence of str, default=None
        Usually ``scene.class_names``.

    Returns
    -------
    AccuracyReport

    Examples
    --------
    >>> from sk_metaopt.hyperspectral import accuracy_report
    >>> accuracy_report([1, 1, 2, 2, 0], [1, 2, 2, 2, 1], class_names=["corn", "wheat"])
    class     pixels  producer's  user's
    1 corn         2      0.5000  1.0000
    2 wheat        2      1.0000  0.6667
    overall 0.7500, average 0.7500, kappa 0.5000
    """
    truth, predicted = check_labels(y_true, "truth"), check_labels(y_pred, "prediction")
    if truth.shape != predicted.shape:
        raise ValueError(f"y_true has the shape {truth.shape}, but y_pred has {predicted.shape}.")
    truth, predicted = truth[truth > 0].astype(np.int64), predicted[truth > 0].astype(np.int64)
    if not truth.size:
        raise ValueError("y_true has no labelled pixel.")

    # The first row and column stand for label 0, and are dropped once they have been counted.
    labels = np.union1d(np.append(truth, 0), predicted)
    cells = np.searchsorted(labels, truth) * len(labels) + np.searchsorted(labels, predicted)
    counts = np.bincount(cells, minlength=len(labels) ** 2).reshape(len(labels), -1)
    support, claimed, right = counts.sum(axis=1)[1:], counts.sum(axis=0)[1:], np.diag(counts)[1:]

    overall = right.sum() / truth.size
    by_chance = (support / truth.size) @ (claimed / truth.size)
    with np.errstate(invalid="ignore"):
        producer, user = right / support, right / claimed
        kappa = (overall - by_chance) / (1 - by_chance)
    names = names_by_label(class_names)
    return AccuracyReport(
        overall_accuracy=float(overall),
        average_accuracy=float(np.nanmean(producer)),
        kappa=float(kappa),
        classes=labels[1:],
        class_names=[names.get(label, "") for label in labels[1:]],
        support=support,
        producer_accuracy=producer,
        user_accuracy=user,
        confusion_matrix=counts[1:, 1:],
    )
