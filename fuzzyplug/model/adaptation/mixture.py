"""A Gaussian mixture of a new cohort's discriminant scores, with unknown class proportions p.

    score | class k ~ N(sd * shrinkage * (centroid[k] - p @ centroids), sd² I)
    shrinkage = prior_shrinkage * exp(LOG_SHRINKAGE_SD * z),   z ~ N(0, 1)

EM fits p, z and sd from all initializations at once: the first array axis indexes the fits.
"""

import attrs
import numpy as np
from scipy.special import logsumexp, softmax

from fuzzyplug.arrays import Floats, Ints

INITIAL_EXCESSES = (0.0, 0.8)  # proportion assigned to one class; all classes split the rest
EM_ITERATION_COUNT = 10  # the class assignments have converged by then
PSEUDOCOUNT = 2.0  # divided among the classes, so that no proportion falls to zero
LOG_SHRINKAGE_SD = 0.4
Z_GRID = np.linspace(-5, 3, 33)


@attrs.frozen(eq=False)
class MixtureFits:
    """The ``responsibilities`` (fits x samples x classes) and each fit's ``log_posterior``."""

    responsibilities: Floats
    log_posterior: Floats

    @property
    def log_evidence(self) -> float:
        """The log of the mean unnormalized posterior of the fits."""
        return float(logsumexp(self.log_posterior) - np.log(len(self.log_posterior)))

    def reweight(self, log_weights: Floats) -> MixtureFits:
        return MixtureFits(self.responsibilities, self.log_posterior + log_weights)

    def require_several_classes(self) -> MixtureFits:
        """Weight each fit by the probability that its samples are not all of one class."""
        single_class_probability = self.responsibilities.prod(axis=1).sum(axis=1)
        return self.reweight(np.log(np.maximum(1 - single_class_probability, np.finfo(float).eps)))

    def average_responsibilities(self) -> Floats:
        """Return the posterior-weighted mean over the fits (samples x classes)."""
        return np.asarray(np.tensordot(softmax(self.log_posterior), self.responsibilities, 1))


@attrs.frozen(eq=False)
class ClassMixture:
    """Centred ``scores`` (samples x axes) and ``centroids`` (classes x axes), in within-class SDs.

    ``y`` has the class code of each bridging sample, and -1 for unlabelled samples.
    """

    scores: Floats
    centroids: Floats
    y: Ints
    prior_shrinkage: float

    def fit_multiclass(self) -> MixtureFits:
        """Run EM from equal proportions, and from each class in the majority."""
        n_classes = len(self.centroids)
        initial = [e * np.eye(n_classes) + (1 - e) / n_classes for e in INITIAL_EXCESSES]
        proportions = np.unique(np.concatenate(initial), axis=0)
        z = np.zeros(len(proportions))
        fits = self._run_e_step(proportions, self._build_priors(proportions), z)
        for _ in range(EM_ITERATION_COUNT):
            counts = fits.responsibilities[:, self.y < 0].sum(axis=1) + PSEUDOCOUNT / n_classes
            proportions = counts / counts.sum(axis=1, keepdims=True)
            z = self._run_m_step(fits.responsibilities)
            fits = self._run_e_step(proportions, fits.responsibilities, z)
        return fits.reweight(PSEUDOCOUNT * np.log(n_classes * proportions).mean(axis=1))

    def fit_single_class(self) -> MixtureFits:
        """Return one fit per class, in which all unlabelled samples belong to that class."""
        proportions = np.eye(len(self.centroids))
        priors = self._build_priors(proportions)
        return self._run_e_step(proportions, priors, self._run_m_step(priors))

    def _build_priors(self, proportions: Floats) -> Floats:
        one_hot = np.eye(len(self.centroids))[self.y]
        return np.where(self.y[:, None] < 0, proportions[:, None], one_hot)

    def _compute_scatter(self, responsibilities: Floats) -> tuple[Floats, Floats, Floats]:
        """Return ``centre = p @ centroids``, ``d = |centroids - centre|²`` and ``p @ d``."""
        proportions = responsibilities.mean(axis=1)
        centre = proportions @ self.centroids
        distances = (self.centroids**2).sum(axis=1) - 2 * centre @ self.centroids.T
        distances += (centre**2).sum(axis=1, keepdims=True)
        return centre, distances, (proportions * distances).sum(axis=1)

    def _estimate_noise(self, between_variance: Floats) -> tuple[Floats, Floats]:
        """Return ``sd = sqrt(total / (axes + between_variance))`` and its log-likelihood terms."""
        n_samples, n_axes = self.scores.shape
        total = (self.scores**2).sum() / n_samples or 1.0
        variance = total / (n_axes + between_variance)
        return np.sqrt(variance), -n_samples / 2 * (n_axes * np.log(variance) + total / variance)

    def _run_m_step(self, responsibilities: Floats) -> Floats:
        """Return each fit's z in `Z_GRID` that maximizes ``E[log likelihood] - z² / 2``."""
        shrinkage = self.prior_shrinkage * np.exp(LOG_SHRINKAGE_SD * Z_GRID)
        between = self._compute_scatter(responsibilities)[2][:, None] * shrinkage**2
        sd, log_likelihood = self._estimate_noise(between)
        projection = np.tensordot(responsibilities, self.scores @ self.centroids.T, 2)
        log_likelihood += projection[:, None] * shrinkage / sd - len(self.scores) * between / 2
        return np.asarray(Z_GRID[(log_likelihood - Z_GRID**2 / 2).argmax(axis=1)])

    def _run_e_step(self, proportions: Floats, responsibilities: Floats, z: Floats) -> MixtureFits:
        """Update ``responsibilities[i, k]``, proportional to ``prior[i, k] * N(score[i] | k)``."""
        shrinkage = self.prior_shrinkage * np.exp(LOG_SHRINKAGE_SD * z)
        centre, distances, between = self._compute_scatter(responsibilities)
        sd, log_likelihood = self._estimate_noise(shrinkage**2 * between)
        logits = self.scores @ self.centroids.T - (centre @ self.scores.T)[:, :, None]
        logits *= (shrinkage / sd)[:, None, None]
        logits -= (shrinkage[:, None] ** 2 * distances / 2)[:, None]
        with np.errstate(divide="ignore"):
            logits += np.log(self._build_priors(proportions))
        max_logit = logits.max(axis=2, keepdims=True)
        weights = np.exp(logits - max_logit)
        total = weights.sum(axis=2, keepdims=True)
        log_likelihood += (max_logit + np.log(total)).sum(axis=(1, 2))
        return MixtureFits(weights / total, log_likelihood - z**2 / 2)
