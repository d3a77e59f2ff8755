"""The last step: fit the classifier or regressor on the panel."""

from copy import deepcopy
from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import clone

from fuzzyplug.choices import ResolvedChoice
from fuzzyplug.estimators.capabilities import ResolvesComponents
from fuzzyplug.model.pipeline.state import FitState
from fuzzyplug.registry import Component, Registry


@attrs.frozen(eq=False)
class FitEstimator:
    """``template`` is unfitted and seeded, and the ``components`` that it names are resolved.

    With ``drops_unused``, genes that the fitted estimator does not use leave the panel.
    """

    choice: ResolvedChoice
    template: Any
    components: tuple[Component, ...]
    drops_unused: bool

    @classmethod
    def from_choice(
        cls, choice: ResolvedChoice, seed: int | None, registry: Registry | None
    ) -> Self:
        """Build the estimator, and seed every ``random_state`` in it that is None."""
        estimator = clone(choice.build("fit", random_state=seed), safe=False)
        parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
        unseeded = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
        if unseeded:
            estimator.set_params(**dict.fromkeys(unseeded, seed))
        parts = (
            part
            for part in (estimator, *parameters.values())
            if isinstance(part, ResolvesComponents)
        )
        components = tuple(component for part in parts for component in part.look_up(registry))
        return cls(choice, estimator, components, getattr(estimator, "picks_genes", False))

    def fit(self, state: FitState) -> FitState:
        panel, values = state.panel, state.panel_values
        with self.choice.attribute_errors():
            fitted = state.matrix.outcome.fit_estimator(deepcopy(self.template), values, state.y)
        if self.drops_unused and hasattr(fitted, "keep_genes"):
            forced = np.flatnonzero(np.isin(panel, state.matrix.gene_lists.forced))
            if 0 < len(kept := np.union1d(fitted.genes_used_, forced)) < len(panel):
                state = state.with_panel(panel[kept])
                if not np.allclose(state.panel_values, values[:, kept]):
                    return self.fit(state)  # the panel is its own reference, and has changed
                fitted.keep_genes(kept)
        return attrs.evolve(state, estimator=fitted, estimator_name=self.choice.name)
