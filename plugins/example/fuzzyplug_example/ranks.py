from typing import Any, Self

import fuzzyplug as fp


class Ranks:
    units_ = "ranks within each sample, from 0 to 1"

    def fit(self, X: fp.Floats, y: Any = None) -> Self:
        return self

    def transform(self, X: fp.Floats) -> Any:
        import pandas as pd  # imported lazily, so that listing the plugins stays fast

        return pd.DataFrame(X).rank(axis=1, pct=True).to_numpy()

    # These two methods let a model be saved. This normaliser has no fitted state.
    def get_state(self) -> dict[str, Any]:
        return {}

    def set_state(self, state: dict[str, Any], registry: Any) -> Self:
        return self


@fp.hookimpl
def fuzzyplug_normalizers() -> list[fp.Normalizer]:
    return [fp.Normalizer("ranks", Ranks, "Each gene's rank within its sample")]
