"""The built-in components, declared through the same hooks as third-party plugins."""

from collections.abc import Iterator

import fuzzyplug as fp

CHEN = "Chen Y, Wang JZ (2003). IEEE Transactions on Fuzzy Systems 11:716-728."
HAJILOO = "Hajiloo M, Rabiee HR, Anooshahpour M (2013). BMC Bioinformatics 14(Suppl 13):S4."
DUDOIT = "Dudoit S, Fridlyand J, Speed TP (2002). J Am Stat Assoc 97:77-87."
GOLUB = "Golub TR et al. (1999). Science 286:531-537."
GUYON = "Guyon I, Weston J, Barnhill S, Vapnik V (2002). Machine Learning 46:389-422."
SCHLOEGL = "Schloegl A, Neuper C, Pfurtscheller G (2002). Biomedizinische Technik 47:3-8."
CORTES = "Cortes C, Vapnik V (1995). Machine Learning 20:273-297."
KOHONEN = "Kohonen T (1990). Proceedings of the IEEE 78:1464-1480."

SCORES, RANKS = f"{__name__}.univariate_scores", f"{__name__}.rank_scores"
CLASSIFIERS, VALIDATORS = f"{__name__}.classifiers", f"{__name__}.validators"
CONTINUOUS = ("survival", "regression")
ASSOCIATION = "fuzzyplug:compute_association"
ASSOCIATION_SUMMARY = "Absolute correlation with the target, or with martingale residuals"


def _build_reader(name: str, module: str, summary: str, *options: str) -> fp.Reader:
    path = f"fuzzyplug.io.readers.{module}"
    return fp.Reader(name, f"{path}:read", summary, claims=f"{path}:claims", options=options)


def _build_instrument_reader(name: str, summary: str, *options: str) -> fp.Reader:
    path = "fuzzyplug.io.readers.instruments.formats"
    claims = f"{path}:claims_{name}"
    return fp.Reader(
        name, f"{path}:read_{name}", summary, claims=claims, options=("columns", *options)
    )


@fp.hookimpl
def fuzzyplug_readers() -> Iterator[fp.Reader]:
    # The first reader that claims a source reads it, so non-tabular formats must come first.
    yield _build_reader("h5ad", "h5ad", "AnnData", "layer")
    yield _build_reader("mtx", "mtx", "MatrixMarket files of single cells (detected and rejected)")
    yield _build_reader("r", "r.r_file", "R's .rds and .RData files", "layer", "columns", "long")
    yield _build_reader(
        "folder",
        "directory.reader",
        "A directory, tar or zip of per-sample files",
        "layer",
        "columns",
        "long",
    )
    yield _build_instrument_reader("nanostring", "NanoString's RCC, nSolver and Collector files")
    yield _build_instrument_reader("agilent", "Agilent's Feature Extraction and GeneView files")
    yield _build_instrument_reader("adat", "SomaScan's ADAT")
    yield _build_instrument_reader("olink", "Olink's NPX exports, wide or long", "long")
    yield _build_instrument_reader("maxquant", "MaxQuant's proteinGroups, label-free or TMT")
    yield _build_instrument_reader("biomark", "Fluidigm Biomark's Table Results", "long")
    yield _build_instrument_reader(
        "quantstudio", "qPCR wells, from QuantStudio, SDS, CFX, LightCycler and others", "long"
    )
    yield _build_reader("arff", "arff", "Weka's ARFF, dense or sparse", "columns")
    yield _build_reader(
        "geo", "geo.soft", "GEO series matrix, DataSet and platform tables", "columns"
    )
    yield _build_reader("gct", "gct", "GenePattern's GCT 1.2 and 1.3", "columns")
    yield _build_reader("res", "res", "GenePattern's RES", "columns")
    yield _build_reader("cls", "cls", "GenePattern's class labels, as a sample sheet")
    yield _build_reader(
        "sample",
        "directory.sample_file",
        "One sample, from HTSeq, STAR, salmon and others",
        "columns",
    )
    yield _build_reader("xlsx", "xlsx", "A table in an Excel workbook", "columns", "long")
    yield _build_reader("table", "delimited", "Delimited text, wide or long", "columns", "long")


@fp.hookimpl
def fuzzyplug_normalizers() -> Iterator[fp.Normalizer]:
    yield fp.Normalizer("auto", "fuzzyplug:ScaleNormalizer", "Detect the scale from the values")
    summaries = {
        "panel": "As auto, with the panel as its own reference",
        "none": "No normalisation",
        "intensity": "Raw intensities, which may be negative",
        "counts": "Read counts or FPKM",
        "tpm": "TPM or CPM",
        "log": "Log-transformed or standardised values",
        "ct": "qPCR Ct values, where lower means higher expression",
    }
    for name, summary in summaries.items():
        yield fp.Normalizer(name, f"{__name__}.normalizers:build_{name}_normalizer", summary)
    yield fp.Normalizer(
        "dudoit", "fuzzyplug:DudoitNormalizer", "Clip, filter, log10 and standardise", DUDOIT
    )


@fp.hookimpl
def fuzzyplug_reference_functions() -> Iterator[fp.ReferenceFunction]:
    formulas = {
        "gaussian": "exp(-t^2)",
        "triangular": "max(1 - |t|, 0)",
        "cauchy": "1 / (1 + t^2)",
        "laplace": "exp(-|t|)",
        "sech": "1 / cosh(t)",
        "sinc2": "sin(t)^2 / t^2",
    }
    for name, formula in formulas.items():
        target = f"{__name__}.reference_functions:{name}"
        yield fp.ReferenceFunction(name, target, formula, CHEN, transform=f"{target}_transform")


@fp.hookimpl
def fuzzyplug_criteria() -> Iterator[fp.Criterion]:
    yield fp.Criterion("mi", f"{SCORES}:compute_mi", "Mutual information, from variances", SCHLOEGL)
    yield fp.Criterion("mi-binned", f"{SCORES}:compute_binned_mi", "Mutual information on tertiles")
    yield fp.Criterion("kendall", f"{RANKS}:compute_kendall_tau", "Absolute Kendall's tau-b")
    yield fp.Criterion("snr", f"{SCORES}:compute_max_snr", "Signal-to-noise ratio", GOLUB)
    yield fp.Criterion(
        "random",
        f"{SCORES}:draw_random_scores",
        "A random gene, as a control",
        outcomes=("classification", *CONTINUOUS),
    )
    yield fp.Criterion("correlation", ASSOCIATION, ASSOCIATION_SUMMARY, outcomes=CONTINUOUS)


@fp.hookimpl
def fuzzyplug_filters() -> Iterator[fp.Filter]:
    yield fp.Filter(
        "lda-rfe",
        f"{__name__}.lda_rfe:compute_lda_rfe_scores",
        "Recursive elimination by shrinkage LDA",
    )
    yield fp.Filter(
        "bw", f"{SCORES}:compute_bw_ratio", "Between- over within-class sum of squares", DUDOIT
    )
    yield fp.Filter("t", f"{SCORES}:compute_welch_t", "Absolute Welch's t statistic")
    yield fp.Filter("wilcoxon", f"{RANKS}:compute_wilcoxon_z", "Absolute rank-sum z statistic")
    yield fp.Filter("snr", f"{SCORES}:compute_snr", "Signal-to-noise ratio", GOLUB)
    yield fp.Filter(
        "svm-rfe",
        f"{__name__}.svm_rfe:compute_svm_rfe_scores",
        "Recursive elimination by linear SVM",
        GUYON,
    )
    yield fp.Filter(
        "ridge-forward",
        "fuzzyplug:rank_by_distillation",
        "Forward selection to reproduce a ridge model",
        outcomes=CONTINUOUS,
    )
    yield fp.Filter("correlation", ASSOCIATION, ASSOCIATION_SUMMARY, outcomes=CONTINUOUS)


@fp.hookimpl
def fuzzyplug_classifiers() -> Iterator[fp.Classifier]:
    yield fp.Classifier("fuzzy-svm", "fuzzyplug:FuzzySVC", "An SVM made of fuzzy rules", HAJILOO)
    yield fp.Classifier(
        "short-rules",
        f"{__name__}.short_rules:ShortRules",
        "Integer point score on five genes per class",
    )
    yield fp.Classifier("svm", f"{CLASSIFIERS}:build_svm", "SVM with an RBF kernel", CORTES)
    yield fp.Classifier(
        "linear-svm", f"{__name__}.linear:LinearSVM", "SVM with a linear kernel", CORTES
    )
    yield fp.Classifier("knn", f"{__name__}.knn:KNN", "k-nearest neighbours")
    yield fp.Classifier("lvq", f"{__name__}.lvq:LVQ", "Learning vector quantisation", KOHONEN)
    yield fp.Classifier(
        "shrinkage-lda", f"{__name__}.linear:ShrinkageLDA", "Linear discriminant with a ridge"
    )
    yield fp.Classifier("dlda", f"{__name__}.linear:DLDA", "Diagonal linear discriminant", DUDOIT)
    yield fp.Classifier("cart", f"{CLASSIFIERS}:build_cart", "One decision tree")
    yield fp.Classifier("ann", f"{CLASSIFIERS}:build_ann", "Neural network with one hidden layer")


@fp.hookimpl
def fuzzyplug_regressors() -> Iterator[fp.Regressor]:
    summary = "Two fuzzy rules from a sign-constrained ridge model"
    yield fp.Regressor("fuzzy-rules", "fuzzyplug:FuzzyRegressor", summary, outcomes=CONTINUOUS)
    summary = "Ridge regression, or ridge Cox regression"
    yield fp.Regressor("ridge", "fuzzyplug:RidgeRegressor", summary, outcomes=CONTINUOUS)


@fp.hookimpl
def fuzzyplug_validators() -> Iterator[fp.Validator]:
    yield fp.Validator("auto", f"{VALIDATORS}:Auto", "Leave one cohort out, else kfold")
    yield fp.Validator("kfold", f"{VALIDATORS}:KFold", "Stratified, repeated k-fold")
    yield fp.Validator("loo", f"{VALIDATORS}:LeaveOneOut", "Leave one sample or group out")
    yield fp.Validator("holdout", f"{VALIDATORS}:Holdout", "One split, by fraction or column")
    yield fp.Validator("subsample", f"{VALIDATORS}:Subsample", "Repeated random splits")
    yield fp.Validator("bootstrap", f"{VALIDATORS}:Bootstrap", "Out-of-bag bootstrap")
