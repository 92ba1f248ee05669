"""Ridge logistic regression for many folds at once, and Elkan and Noto's correction of it."""

import numpy as np

from wildpoint.arrays import Bools, Floats, Ints

C_ESTIMATORS = ("e1", "e2", "e3")

_MANY_SAMPLES, _THIN = 20_000, 11  # with more samples, every 11th gives the start


def logistic(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * scores)  # cannot overflow


def log_odds(p: float | Floats) -> Floats:
    odds: Floats = np.log(np.divide(p, 1 - p))
    return odds


def p_positive(p_labelled: Floats, c: float | Floats) -> Floats:
    """Return min(1, p_labelled / c), by Lemma 1 of Elkan and Noto 2008.

    The cap is needed because an estimate of c can be too small.
    """
    return np.minimum(p_labelled / c, 1.0)


def estimate_c(p_labelled: Floats, labelled: Bools, estimator: str) -> float:
    """The share of positives that are labelled, from held-out scores (their section 2)."""
    if estimator == "e1":
        return float(p_labelled[labelled].mean())
    if estimator == "e2":
        return float(p_labelled[labelled].sum() / p_labelled.sum())
    return float(p_labelled.max())


def person_folds(people: Ints, labelled: Bools, n_folds: int) -> Ints:
    """A fold for each row that never splits a person, with both labels outside every fold.

    All rows are in fold -1 when there are too few people for that.
    """
    n_labelled, n_rows = np.bincount(people, labelled), np.bincount(people)
    # Dealing in this order spreads those with only one label evenly.
    order = np.argsort((n_labelled > 0).astype(int) + (n_labelled == n_rows), kind="stable")
    folds: Ints = (np.argsort(order) % n_folds)[people]
    if min(len(np.unique(folds[labelled])), len(np.unique(folds[~labelled]))) < 2:
        return np.full(len(people), -1)
    return folds


def design_of(inputs: Floats) -> tuple[Floats, Floats, Floats]:
    """Standardised columns as rows, under a row of ones; and the means and scales used."""
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0)
    scale[scale <= 1e-12 * np.abs(mean)] = 1.0
    return np.vstack([np.ones(len(inputs)), ((inputs - mean) / scale).T]), mean, scale


def fit_logistic(
    design: Floats,
    labelled: Bools | Floats,
    used: Bools,
    ridge: float = 1.0,
    start: Floats | None = None,
    tolerance: float = 1e-10,
) -> Floats:
    """A row of coefficients for each row of `used`, which marks the samples of one fit.

    Newton's method, with every fit's Hessian from one matrix product. It stops when no fit
    expects its log-likelihood to gain more than `tolerance` from the step just taken.
    """
    size, n_samples = design.shape
    if start is None and n_samples > _MANY_SAMPLES:  # a fit to a few saves half of the steps
        start = fit_logistic(design[:, ::_THIN], labelled[::_THIN], used[:, ::_THIN], ridge)
    rows, columns = np.triu_indices(size)
    products = np.empty((len(rows), n_samples), design.dtype).T
    for product, row, column in zip(products.T, rows, columns, strict=True):
        np.multiply(design[row], design[column], out=product)
    penalty = np.append(0.0, np.full(size - 1, ridge))
    weights = used.astype(design.dtype)
    coefficients = np.zeros((len(used), size)) if start is None else start.copy()
    hessian = np.empty((len(used), size, size))
    step = np.zeros_like(coefficients)
    gain = np.zeros(len(used))
    for _ in range(200):
        p = logistic(coefficients.astype(design.dtype) @ design)
        gradient = ((labelled - p) * weights) @ design.T - penalty * coefficients
        # Outliers can make a full step overshoot. The slope along it then points steeply back.
        overshot = (gradient * step).sum(axis=1) < -np.maximum(gain, 1e-6)
        hessian[:, rows, columns] = hessian[:, columns, rows] = (p * (1 - p) * weights) @ products
        newton = np.linalg.solve(hessian + np.diag(penalty + 1e-9), gradient[..., None])[..., 0]
        step = np.where(overshot[:, None], step / 2, newton)
        gain = np.where(overshot, gain / 2, (gradient * newton).sum(axis=1) / 2)
        coefficients += np.where(overshot[:, None], -step, step)
        if gain.max() < tolerance and not overshot.any():
            break
    return coefficients


def refit_weighted(
    design: Floats,
    labelled: Bools,
    used: Bools,
    fits: Floats,
    c: Floats,
    rounds: int,
    ridge: float = 1.0,
) -> tuple[Floats, Floats]:
    """From fits of "labelled" to fits of "positive", and their c (Elkan and Noto, section 3).

    Each unlabelled row counts as positive by its chance of being so, and as negative by the rest.
    Repeating that is an EM algorithm. It matters where the classes overlap: there a logistic
    curve that is merely divided by c is too flat.
    """
    p_labelled = np.minimum(logistic(fits @ design), c[:, None])
    for _ in range(rounds):
        odds = p_labelled / np.maximum(1 - p_labelled, 1e-12)
        positive = np.where(labelled, 1.0, (1 / c[:, None] - 1) * odds)
        fits = fit_logistic(design, positive, used, ridge, start=fits, tolerance=10.0)
        c = (used & labelled).sum(axis=1) / (used * positive).sum(axis=1)
        p_labelled = c[:, None] * logistic(fits @ design)
    return fits, c
