import re

import pytest
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB

import fuzzyplug as fp
from fuzzyplug.registry import BUILT_IN
from fuzzyplug.report.components import WORDS
from fuzzyplug.report.methods import Methods
from fuzzyplug.report.sources import in_text
from tests import made


def prose(result):
    return " ".join(Methods(result).paragraphs)


def test_every_reference_is_cited_in_the_text_and_all_that_ran_is_cited(clinical):
    methods = Methods(clinical)
    assert set(clinical.citations.values()) <= set(methods.references)
    assert all(in_text(source) in prose(clinical) for source in methods.references)
    assert "Guyon" not in prose(clinical)


def test_the_methods_state_the_estimate_and_name_no_option(clinical):
    text = prose(clinical)
    for part in (
        "stratified 3-fold cross-validation",
        "negative weight in the choice",
        f"multiplied by {clinical.estimate.widening:.2f}",
        "for a sensitivity of 95%",
        "prevalence of 10%",
        "covariates (age)",
    ):
        assert part in text
    assert not re.search(r"lda-rfe|fuzzy-svm|kfold|residual|\bmi\b|\bauto\b|_|\b1 split", text)


@pytest.mark.parametrize(
    ("validator", "said"),
    [
        ("loo", "leave-one-out"),
        ({"name": "kfold", "n_splits": 2, "n_repeats": 2}, "2 rounds of stratified 2-fold"),
        ({"name": "subsample", "n_splits": 4}, "4 stratified random splits"),
        ({"name": "bootstrap", "n_splits": 4}, "4 stratified bootstrap samples"),
        (StratifiedKFold(3), "3 splits into training and test samples, drawn by a procedure"),
    ],
)
def test_each_validator_is_told_in_words(validator, said):
    assert said in prose(made.study(validator=validator, n_genes=2).run(made.dataset((5, 5))))


def test_a_plugin_is_told_by_its_summary_and_an_object_is_owned_up_to():
    source = "Doe J, Roe R (2020). Made Up 1:1."
    record = fp.Filter("wide-spread", lambda X, y: X.var(axis=0), "The variance", source)
    registry = fp.default_registry()
    registry.register(made.plugin("spreads", filters=[record]))
    study = made.study(filter="wide-spread", classifier=["dlda", GaussianNB()])
    text = prose(study.run(made.dataset(), registry=registry))
    assert 'a score from the package spreads, "The variance" (Doe and Roe, 2020)' in text
    assert "a classifier supplied by the authors" in text
    assert not re.search("wide-spread|dlda|GaussianNB", text)


@pytest.mark.parametrize("kind", ["criterion", "filter", "classifier"])
def test_every_built_in_has_its_words(kind):
    components = fp.default_registry().components(kind)
    assert set(WORDS[kind]) == {c.record.name for c in components if c.provider == BUILT_IN}


@pytest.mark.parametrize(
    ("source", "short"),
    [
        ("Golub TR et al. (1999). Science.", "Golub et al., 1999"),
        ("Bonilla Huerta E, Duval B, Hao JK (2008). GPB.", "Bonilla Huerta et al., 2008"),
        ("Cortes, C. & Vapnik, V. N. (1995). ML.", "Cortes and Vapnik, 1995"),
        ("Kohonen T (1990).", "Kohonen, 1990"),
        ("doi:10.1/abc.", "doi:10.1/abc"),
    ],
)
def test_a_source_is_shortened_for_the_text(source, short):
    assert in_text(source) == short
