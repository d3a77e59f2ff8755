import numpy as np
import pytest
from scipy.stats import norm

from fuzzyplug.model.adaptation.mixture import Z_GRID, ClassMixture


def fit_naive_em(mixture: ClassMixture, proportions, n_iterations):
    """Run EM from one initialization, looping over samples and classes."""
    scores, centroids, y = mixture.scores, mixture.centroids, mixture.y
    n_classes = len(centroids)

    def build_priors():
        return np.array([proportions if code < 0 else np.eye(n_classes)[code] for code in y])

    def compute_log_densities(responsibilities, z):
        weights = responsibilities.mean(axis=0)
        means = mixture.prior_shrinkage * np.exp(0.4 * z) * (centroids - weights @ centroids)
        total_variance = (scores**2).sum(axis=1).mean()
        sd = np.sqrt(total_variance / (scores.shape[1] + weights @ (means**2).sum(axis=1)))
        return np.array([[norm.logpdf(x, sd * mean, sd).sum() for mean in means] for x in scores])

    def compute_objective(z):
        return (responsibilities * compute_log_densities(responsibilities, z)).sum() - z**2 / 2

    responsibilities, z = build_priors(), 0.0
    for iteration in range(n_iterations + 1):
        if iteration:
            counts = responsibilities[y < 0].sum(axis=0) + 2 / n_classes
            proportions = counts / ((y < 0).sum() + 2)
            z = max(Z_GRID, key=compute_objective)
        joint = build_priors() * np.exp(compute_log_densities(responsibilities, z))
        responsibilities = joint / joint.sum(axis=1, keepdims=True)
    log_prior = 2 * np.log(n_classes * proportions).mean() - z**2 / 2
    constant = scores.size * np.log(2 * np.pi) / 2  # which ClassMixture omits
    return responsibilities, np.log(joint.sum(axis=1)).sum() + log_prior + constant


@pytest.mark.parametrize("n_classes", [2, 3])
def test_multiclass_fit_matches_naive_em(n_classes, monkeypatch):
    monkeypatch.setattr("fuzzyplug.model.adaptation.mixture.EM_ITERATION_COUNT", 2)
    rng = np.random.default_rng(0)
    centroids = rng.normal(0, 3, (n_classes, n_classes - 1))
    y = np.arange(9) % n_classes
    scores = centroids[y] + rng.normal(size=(9, n_classes - 1))
    y[1:] = -1
    mixture = ClassMixture(scores - scores.mean(axis=0), centroids, y, 0.6)
    responsibilities, log_posterior = fit_naive_em(mixture, np.full(n_classes, 1 / n_classes), 2)
    fits = mixture.fit_multiclass()
    index = np.abs(fits.log_posterior - log_posterior).argmin()
    assert np.isclose(fits.log_posterior[index], log_posterior)
    assert np.allclose(fits.responsibilities[index], responsibilities)


def test_multiclass_fit_finds_minority_class_beside_dispersed_majority():
    scores = np.concatenate([np.linspace(-1.7, 1.7, 95), np.full(5, 4.2)])[:, None]
    mixture = ClassMixture(scores - scores.mean(), np.array([[-4.0], [4]]), np.full(100, -1), 0.6)
    responsibilities = mixture.fit_multiclass().average_responsibilities()
    assert responsibilities[:, 1].mean() == pytest.approx(0.05, abs=0.02)
