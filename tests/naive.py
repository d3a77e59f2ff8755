"""Slow reference implementations of the optimised routines, written directly from the formulas."""

import math
from itertools import product

import numpy as np
from sklearn.svm import SVC

REFERENCE_FUNCTIONS = {
    "gaussian": lambda t: math.exp(-t * t),
    "triangular": lambda t: max(1 - abs(t), 0),
    "cauchy": lambda t: 1 / (1 + t * t),
    "laplace": lambda t: math.exp(-abs(t)),
    "sech": lambda t: 1 / math.cosh(t),
    "sinc2": lambda t: (math.sin(t) / t) ** 2 if t else 1,
}


def compute_fuzzy_level(position):
    """Return the Mamdani centroid for a value at ``position`` (0 to 1) in its range."""
    grid = np.linspace(0, 1, 20_001)

    def triangle(x, peak):
        return np.maximum(1 - 2 * np.abs(x - peak), 0)

    union = np.max([np.minimum(triangle(position, p), triangle(grid, p)) for p in (0, 0.5, 1)], 0)
    return np.trapezoid(union * grid, grid) / np.trapezoid(union, grid)


def compute_cosines(G):
    norms = np.linalg.norm(G, axis=0)
    unit_vectors = G / np.where(norms > 0, norms, 1)
    R = np.clip(unit_vectors.T @ unit_vectors, 0, 1)
    np.fill_diagonal(R, 1)
    return R


def compute_closure(R):
    """Repeat the max-min composition of ``R`` with itself until it reaches a fixed point."""
    while True:
        composed = np.array([[np.minimum(row, column).max() for column in R.T] for row in R])
        if (composed == R).all():
            return R
        R = composed


def score_product_rules(table, sample):
    """Return one sample's class scores from the exported table of support vector rules."""
    scores = dict(table.loc[table["rule"] == 0, ["class", "weight"]].to_numpy())
    for _, rule in table[table["rule"] > 0].groupby("rule"):
        firing = math.prod(
            REFERENCE_FUNCTIONS[row.reference]((sample[row.gene] - row.centre) / row.width)
            for row in rule.itertuples()
        )
        scores[rule["class"].iloc[0]] += rule["weight"].iloc[0] * firing
    return scores


def score_mean_rules(table, sample):
    """Return one sample's class scores from the exported table of the default rules."""
    outputs = {}
    for _, rule in table[table["rule"] > 0].groupby("rule"):
        firing = 0
        for row in rule.itertuples():
            distance = max(row.low - sample[row.gene], sample[row.gene] - row.high, 0)
            firing += row.share * REFERENCE_FUNCTIONS[row.reference](distance / row.width)
        outputs.setdefault(rule["class"].iloc[0], []).append(row.intercept + row.weight * firing)
    bias = dict(table.loc[table["rule"] == 0, ["class", "weight"]].to_numpy())
    return {label: bias[label] + max(outputs.get(label, [0])) for label in bias}


def compute_compact_scores(X, y, X_test):
    """Fit the default rules as in docs/rules.md, and return the class scores of ``X_test``.

    Every class must have a marker gene, so that no condition is dropped.
    """
    codes, genes = range(y.max() + 1), range(X.shape[1])
    m = np.array([X[y == c].mean(axis=0) for c in codes])
    s = np.sqrt(np.mean([X[y == c].var(axis=0) for c in codes], axis=0))
    s = s + np.minimum(0.25 * sorted(s)[len(s) // 2], s)
    totals, columns = [], []
    for c in codes:
        r = np.array([0 if d == c else 1 / (((m[c] - m[d]) / s) ** 2).sum() for d in codes])
        r /= r.sum()

        def compute_degree(x, k, c=c, r=r):
            contrast = m[c, k] - r @ m[:, k]
            distance = max(1.25 * s[k] - np.sign(contrast) * (x[k] - m[c, k]), 0)
            return math.pow(2, -((distance / (abs(contrast) / 2 + 1.25 * s[k])) ** 2))

        F = np.array([[compute_degree(x, k) for k in genes] for x in X])
        F_test = np.array([[compute_degree(x, k) for k in genes] for x in X_test])
        f = np.array([F[y == d].mean(axis=0) for d in codes])
        S = np.mean([np.cov(F[y == d].T, ddof=0) for d in codes], axis=0)
        slope = s / (abs(m[c] - r @ m) / 2 + 1.25 * s)
        ridge = (4 / len(X) + 0.3 / len(genes)) * (S.diagonal() / slope**2).sum() * slope**2
        a = np.linalg.solve(S + np.diag(np.maximum(ridge, 1e-3)), f[c] - r @ f)
        totals.append(a.sum())
        columns.append((F_test - (f[c] + f.mean(axis=0)) / 2) @ a)
    return 4 * np.transpose(columns) / np.mean(totals)


def compute_mutual_information(x, y):
    within_variance = sum((y == label).mean() * x[y == label].var() for label in set(y))
    return 0.5 * math.log2(x.var() / within_variance)


def compute_snr(x, in_class):
    a, b = x[in_class], x[~in_class]
    return abs(a.mean() - b.mean()) / (a.std(ddof=1) + b.std(ddof=1))


def run_svm_rfe(X, y):
    """Return the genes in order of elimination, refitting a linear SVM at every step."""
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    remaining, eliminated = list(range(X.shape[1])), []
    while remaining:
        weights = SVC(kernel="linear").fit(Z[:, remaining], y).coef_
        eliminated.append(remaining.pop((weights**2).sum(axis=0).argmin()))
    return eliminated


def fit_lvq(X, y, prototypes, prototype_classes, learning_rate, epochs):
    prototypes = prototypes.copy()
    for epoch, (x, label) in product(range(epochs), zip(X, y, strict=True)):
        j = np.linalg.norm(prototypes - x, axis=1).argmin()
        sign = 1 if prototype_classes[j] == label else -1
        prototypes[j] += sign * learning_rate * (1 - epoch / epochs) * (x - prototypes[j])
    return prototypes


def predict_dlda(X, y, X_test):
    classes = np.unique(y)
    means = np.array([X[y == label].mean(axis=0) for label in classes])
    pooled = ((X - means[np.searchsorted(classes, y)]) ** 2).sum(axis=0) / (len(X) - len(classes))
    return classes[[(((x - means) ** 2) / pooled).sum(axis=1).argmin() for x in X_test]]


def compute_nogueira_stability(panels, n_genes):
    Z = np.array([[gene in panel for gene in range(n_genes)] for panel in panels])
    k = Z.sum(axis=1).mean()
    return 1 - Z.var(axis=0, ddof=1).mean() / (k / n_genes * (1 - k / n_genes))
