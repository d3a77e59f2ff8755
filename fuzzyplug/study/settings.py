"""The settings of a study, and their TOML file."""

import tomllib
from collections.abc import Callable, Mapping
from functools import partial
from importlib.resources import files
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
import tomli_w

from fuzzyplug.choices import Choice, to_plain_data
from fuzzyplug.data.dataset import Dataset
from fuzzyplug.errors import DataError, SettingError, argument, format_suggestion
from fuzzyplug.estimators.base import check_number
from fuzzyplug.model.pipeline.spec import STAGES, parse_stage
from fuzzyplug.outcomes import get_outcome_type, get_outcome_types
from fuzzyplug.outcomes.classification.objective import Objective
from fuzzyplug.study.gene_ids import parse_gene_ids
from fuzzyplug.study.signatures import parse_signatures

SHIPPED_STUDIES = files("fuzzyplug.study") / "shipped"


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _parse_choices(convert: Callable[[Any], Any], value: Any) -> tuple[Any, ...]:
    converted = [convert(item) for item in _as_list(value)]
    if not converted:
        raise SettingError("Each stage of a study needs at least one choice.")
    return tuple(item for i, item in enumerate(converted) if item not in converted[:i])


def _parse_panel_size(value: Any) -> int | str:
    check_number(argument("n_genes").strip("="), value, "all", "auto", whole=True)
    return value if isinstance(value, str) else int(value)


def _stage_field(default: Any, convert: Callable[[Any], Any] = Choice.parse) -> Any:
    """A ``default`` of None depends on the outcome type, and stays None until a run."""
    parse = partial(_parse_choices, convert)
    return attrs.field(
        default=default, converter=parse if default else attrs.converters.optional(parse)
    )


def _check_count(_: object, field: attrs.Attribute[Any], value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise SettingError(f"{field.name} must be an integer, 0 or more, not {value!r}.")


def _parse_validator(value: Any) -> Choice:
    if len(_as_list(value)) > 1:
        raise SettingError(
            "A study takes one validator, a name or a splitter, so that all pipelines share its "
            "folds. For folds of your own, use scikit-learn's PredefinedSplit."
        )
    return Choice.parse(_parse_choices(Choice.parse, value)[0])


def parse_names(value: Any) -> tuple[Any, ...]:
    return () if value is None else (value,) if isinstance(value, str) else tuple(value)


@attrs.frozen(kw_only=True)
class Settings:
    """See `Study`, which documents them."""

    normalize: Any = _stage_field("auto", partial(parse_stage, "normalize"))
    impute: Any = _stage_field("auto", partial(parse_stage, "impute"))
    redundancy: Any = _stage_field("residual", partial(parse_stage, "redundancy"))
    criterion: Any = _stage_field(None)
    filter: Any = _stage_field(None)
    n_genes: Any = _stage_field("auto", _parse_panel_size)
    classifier: Any = _stage_field(None)
    regressor: Any = _stage_field(None)
    validator: Any = attrs.field(default="auto", converter=_parse_validator)
    candidates: Any = attrs.field(default=None, converter=parse_gene_ids)
    exclude: Any = attrs.field(default=None, converter=parse_gene_ids)
    force: Any = attrs.field(default=None, converter=parse_gene_ids)
    reference_genes: Any = attrs.field(default=None, converter=parse_gene_ids)
    metric: str | None = None
    horizon: float | None = None
    positive: Any = None
    sensitivity: float | None = None
    specificity: float | None = None
    prevalence: float | None = None
    baselines: bool = True
    covariates: Any = attrs.field(default=(), converter=parse_names)
    signatures: Any = attrs.field(default=None, converter=parse_signatures, hash=False)
    permutations: int = attrs.field(default=0, validator=_check_count)
    use_groups: bool = True
    seed: int = attrs.field(default=0, validator=_check_count)

    def __attrs_post_init__(self) -> None:
        check_number(argument("horizon").strip("="), self.horizon, None)
        metrics = [name for outcome in get_outcome_types() for name in outcome.table_metrics]
        if self.metric not in (None, *metrics):
            hint = format_suggestion(self.metric, metrics)
            raise SettingError(f"There is no metric {self.metric!r}. {hint}")
        if (
            Objective(
                sensitivity=self.sensitivity,
                specificity=self.specificity,
                prevalence=self.prevalence,
            ).target
            or self.prevalence
        ) and self.positive is None:
            raise SettingError(
                "A sensitivity, a specificity or a prevalence is that of one class. Name the "
                f"positive class with {argument('positive')}."
            )
        if "auto" in self.n_genes and len(self.n_genes) > 1:
            raise SettingError(f"Give {argument('n_genes')} either sizes or 'auto', not both.")
        for name in ("baselines", "use_groups"):
            if not isinstance(value := getattr(self, name), bool):
                raise SettingError(f"{name} must be true or false, not {value!r}.")

    @property
    def component_seed(self) -> int:
        """The seed that the components get."""
        return int(np.random.SeedSequence(self.seed).generate_state(1)[0] >> 1)

    @classmethod
    def load(cls, source: str | PathLike[str]) -> Self:
        """Load a study from a TOML file, or one that ships with fuzzyplug, by name."""
        shipped = {file.name.removesuffix(".toml"): file for file in SHIPPED_STUDIES.iterdir()}
        file = Path(source) if Path(source).is_file() else shipped.get(str(source))
        if file is None:
            hint = format_suggestion(source, sorted(shipped))
            raise SettingError(f"{source} is neither a study file nor a study's name. {hint}")
        try:
            if not (settings := tomllib.loads(file.read_text("utf-8-sig"))):
                raise SettingError("it has no settings. Check that it is the right file.")
            return cls.from_dict(settings)
        except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
            raise SettingError(f"{source} is not a readable UTF-8 TOML file: {error}.") from error
        except RecursionError as error:
            raise SettingError(f"{source} nests far too deeply to be a study file.") from error
        except SettingError as error:
            raise SettingError(f"{source}: {error}") from error

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        """Build a study from the keys of a study file."""
        known = attrs.fields_dict(cls)
        for key in settings.keys() - known.keys():
            raise SettingError(f"A study has no setting {key!r}. {format_suggestion(key, known)}")
        return cls(**settings)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as plain data. An object without a name is only described."""
        settings = attrs.asdict(self, recurse=False)
        for stage in (*STAGES, "regressor", "n_genes"):
            if len(settings[stage] or ()) == 1:
                settings[stage] = settings[stage][0]
        return {
            key: to_plain_data(value)
            for key, value in settings.items()
            if value not in (None, (), {})
        }

    def to_toml(self) -> str:
        """Return the text of a study file. A comment names each object that it cannot hold."""
        choices = [c for stage in (*STAGES, "regressor") for c in getattr(self, stage) or ()]
        comments = "".join(
            f"# {choice.label} was a Python object. To repeat the study, name a plugin instead.\n"
            for choice in (*choices, self.validator)
            if not isinstance(choice.name, str)
        )
        return comments + tomli_w.dumps(self.to_dict())


def resolve_settings(settings: Settings, data: Dataset) -> Settings:
    """Fill in the defaults of the data's outcome type, and reject the settings of other types."""
    if not isinstance(data, Dataset):
        raise DataError("A study runs on a Dataset: use fp.read(...) or fp.Dataset(X, labels).")
    outcome_type = get_outcome_type(data)
    for name in (name for other in get_outcome_types() for name in other.setting_names):
        if getattr(settings, name) is not None and name not in outcome_type.setting_names:
            raise SettingError(
                f"{argument(name)} does not apply to a {outcome_type.name} outcome. Omit it."
            )
    if (
        metric := settings.metric or outcome_type.table_metrics[0]
    ) not in outcome_type.table_metrics:
        hint = format_suggestion(metric, outcome_type.table_metrics)
        raise SettingError(f"A {outcome_type.name} outcome has no metric {metric!r}. {hint}")
    defaults = outcome_type.default_settings.items()
    return attrs.evolve(
        settings, metric=metric, **{k: getattr(settings, k) or v for k, v in defaults}
    )
