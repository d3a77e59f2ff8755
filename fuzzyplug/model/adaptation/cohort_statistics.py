"""The summary of its training cohort that a model stores: statistics of a few hundred genes."""

from typing import Any, Self

import attrs
import numpy as np
from scipy.linalg import eigh
from scipy.special import fdtrc

from fuzzyplug.arrays import Bools, Floats, Ints, append_missing, take_submatrix
from fuzzyplug.data.scale import subsample_indices
from fuzzyplug.estimators.class_moments import ClassMoments, in_turn

# Where many genes differ, 100 markers a class gain a point over 25 on imbalanced public cohorts.
# Where few do, the others only dilute them. So the count is that of the significant genes.
MIN_MARKERS_PER_CLASS, MAX_MARKERS_PER_CLASS = 25, 100
FALSE_DISCOVERY_RATE = 0.25
MAX_MARKER_COUNT = 600
MAX_BACKGROUND_GENE_COUNT = 200  # enough to estimate a platform's scale to a few per cent
SD_REGULARIZATION = 0.25  # x median SD, added to each SD when ranking: tiny SDs are mostly chance
MAX_COMPONENT_COUNT = 10
MAX_PCA_SAMPLE_COUNT = 500  # enough to estimate those principal components
HALF_SHRINKAGE_SAMPLE_COUNT = 50  # markers selected on this many keep about half their effect size


@attrs.frozen(eq=False)
class CohortStatistics:
    """Statistics of the training cohort, for detecting and correcting another's batch effects.

    Attributes
    ----------
    genes
        Columns of the training matrix: the ``n_model_genes`` that the model reads, then further
        markers (``n_markers`` in all), then background genes, evenly spaced among the rest.
    class_sizes, class_means, within_sd
        Sample counts, means (classes x genes), and each gene's within-class standard deviation.
    components
        Principal components of the within-class correlation, which is approximately
        ``components.T @ components`` off the diagonal.
    adapted
        After an adaptation, the statistics of the corrected new cohort. Later samples are
        compared with these instead of the training cohort's.
    """

    genes: Ints
    n_model_genes: int
    n_markers: int
    class_sizes: Floats
    class_means: Floats
    within_sd: Floats
    components: Floats
    adapted: CohortStatistics | None = None

    def __attrs_post_init__(self) -> None:
        n_genes = len(self.genes)
        if (
            not 0 <= self.n_model_genes <= self.n_markers <= n_genes
            or self.class_means.shape != (*self.class_sizes.shape, n_genes)
            or not self.within_sd.shape == self.components.shape[1:] == (n_genes,)
            or (self.adapted and self.adapted.class_means.shape != self.class_means.shape)
        ):
            raise ValueError("the cohort statistics do not match their gene and class counts")
        arrays = (self.class_sizes, self.class_means, self.within_sd, self.components)
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError("the cohort statistics must be finite")
        if (self.within_sd <= 0).any() or (self.class_sizes <= 0).any():
            raise ValueError("the cohort statistics need positive deviations and class sizes")

    @classmethod
    def fit(cls, Z: Floats, y: Ints, model_genes: Ints) -> Self:
        """Fit to complete values ``Z``, class codes ``y`` and the columns that the model reads."""
        y = np.unique(y, return_inverse=True)[1]
        moments = ClassMoments.of(Z, y)
        genes, n_markers = select_summary_genes(moments, model_genes)
        within_sd, median_sd = _compute_within_sd(moments)
        sizes, means = moments.n.ravel(), moments.mean[:, genes]
        within_sd = np.maximum(within_sd[genes], SD_REGULARIZATION**2 * median_sd)
        rows = subsample_indices(len(Z), MAX_PCA_SAMPLE_COUNT)
        components = _fit_components((take_submatrix(Z, rows, genes) - means[y[rows]]) / within_sd)
        return cls(genes, len(model_genes), n_markers, sizes, means, within_sd, components)

    def select_genes(self, mask: Bools) -> Self:
        """Return the statistics of the genes in ``mask``."""
        return type(self)(
            self.genes[mask],
            int(mask[: self.n_model_genes].sum()),
            int(mask[: self.n_markers].sum()),
            self.class_sizes,
            self.class_means[:, mask],
            self.within_sd[mask],
            self.components[:, mask],
        )

    @property
    def grand_mean(self) -> Floats:
        """Each gene's unweighted mean of the class means."""
        return np.asarray(self.class_means.mean(axis=0))

    @property
    def effect_sizes(self) -> Floats:
        """The standardized class effects (classes x genes)."""
        return np.asarray((self.class_means - self.grand_mean) / self.within_sd)

    @property
    def shrinkage(self) -> float:
        """The fraction of `effect_sizes` expected in new samples, after selection bias."""
        n_samples = self.class_sizes.sum()
        return float(n_samples / (n_samples + HALF_SHRINKAGE_SAMPLE_COUNT))

    def compute_total_sd(self, proportions: Floats | None = None) -> Floats:
        """Return ``sqrt(within + between variance)`` at class ``proportions`` (default: equal)."""
        mean = np.average(self.class_means, axis=0, weights=proportions)
        between_variance = np.average((self.class_means - mean) ** 2, axis=0, weights=proportions)
        return np.asarray(np.sqrt(self.within_sd**2 + between_variance))

    def simulate_noise(self, n_samples: int, rng: np.random.Generator) -> Floats:
        """Draw within-class residuals of the model genes: ``sd * (common + unique factors)``."""
        loadings = self.components[:, : self.n_model_genes]
        common = rng.standard_normal((n_samples, len(loadings))) @ loadings
        unique_sd = np.sqrt(np.maximum(1 - (loadings**2).sum(axis=0), 0))
        unique = unique_sd * rng.standard_normal(common.shape)
        return np.asarray(self.within_sd[: self.n_model_genes] * (common + unique))

    def simulate_samples(self, n_samples: int, rng: np.random.Generator) -> Floats:
        """Draw new samples of the model genes, cycling through the shrunken class means."""
        means = self.grand_mean + self.shrinkage * (self.class_means - self.grand_mean)
        y = np.arange(n_samples) % len(means)
        return np.asarray(means[y, : self.n_model_genes] + self.simulate_noise(n_samples, rng))

    def get_state(self) -> dict[str, Any]:
        """Return the statistics under the keys of the model file."""
        return {
            "genes": self.genes,
            "n_kept": self.n_model_genes,
            "n_markers": self.n_markers,
            **self._get_moments_state(),
            "programmes": self.components,
            "adapted": self.adapted and self.adapted._get_moments_state(),
        }

    def _get_moments_state(self) -> dict[str, Floats]:
        return {"sizes": self.class_sizes, "means": self.class_means, "deviation": self.within_sd}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Restore the statistics from the result of `get_state`."""
        adapted = state["adapted"]
        return cls(
            genes=np.asarray(state["genes"], dtype=np.intp),
            n_model_genes=int(state["n_kept"]),
            n_markers=int(state["n_markers"]),
            class_sizes=np.asarray(state["sizes"], dtype=float),
            class_means=np.asarray(state["means"], dtype=float),
            within_sd=np.asarray(state["deviation"], dtype=float),
            components=np.asarray(state["programmes"], dtype=float),
            adapted=cls.from_state(state | adapted | {"adapted": None}) if adapted else None,
        )


def select_summary_genes(moments: ClassMoments, model_genes: Ints) -> tuple[Ints, int]:
    """Return `CohortStatistics.genes` and `CohortStatistics.n_markers`."""
    within_sd, median_sd = _compute_within_sd(moments)
    # Regularized one-vs-rest effect size: |class mean - mean of the rest| / (SD + constant).
    scores = abs(moments.mean - moments.rest().mean) / (within_sd + SD_REGULARIZATION * median_sd)
    ranking = np.argsort(-in_turn(scores), kind="stable")
    limits = len(moments.n) * np.array([MIN_MARKERS_PER_CLASS, MAX_MARKERS_PER_CLASS])
    n_top_ranked = min(np.clip(_count_significant_genes(moments), *limits), MAX_MARKER_COUNT)
    markers = append_missing(model_genes, ranking[:n_top_ranked])
    candidates = append_missing(markers, np.flatnonzero(within_sd))[len(markers) :]
    n_background = min(len(candidates), MAX_BACKGROUND_GENE_COUNT)
    background = candidates[np.arange(n_background) * len(candidates) // max(n_background, 1)]
    return np.concatenate([markers, background]), len(markers)


def _count_significant_genes(moments: ClassMoments) -> int:
    """Return the number of Benjamini-Hochberg discoveries in a one-way ANOVA of each gene."""
    sizes, within_sd = moments.n.ravel(), _compute_within_sd(moments)[0]
    between_dof, within_dof = max(len(sizes) - 1, 1), max(sizes.sum() - len(sizes), 1)
    between = sizes @ (moments.mean - sizes @ moments.mean / sizes.sum()) ** 2 / between_dof
    ratios = between[within_sd > 0] / within_sd[within_sd > 0] ** 2
    p_values = np.sort(fdtrc(between_dof, within_dof, ratios))
    ranks = np.arange(1, len(p_values) + 1)
    return int(ranks[p_values * len(ranks) <= FALSE_DISCOVERY_RATE * ranks].max(initial=0))


def _compute_within_sd(moments: ClassMoments) -> tuple[Floats, float]:
    """Return each gene's ``sqrt(SS_within / (samples - classes))``, and the non-zero median."""
    sd = np.sqrt(moments.squares.sum(axis=0) / max(moments.n.sum() - len(moments.n), 1))
    return sd, float(np.median(sd[sd > 0])) if sd.any() else 1.0


def _fit_components(residuals: Floats) -> Floats:
    """Return the leading principal components, each scaled by the SD along it."""
    n_samples = len(residuals)
    n_components = min(MAX_COMPONENT_COUNT, n_samples // 3)  # too few to reconstruct a sample
    index_range = (n_samples - 1 - n_components, n_samples - 1)
    eigenvectors = eigh(residuals @ residuals.T, subset_by_index=index_range)[1][:, ::-1]
    return np.asarray(eigenvectors[:, :n_components].T @ residuals / np.sqrt(n_samples))
