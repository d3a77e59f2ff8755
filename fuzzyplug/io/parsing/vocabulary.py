"""Patterns that classify column names and row ids."""

import re
from collections.abc import Callable, Sequence

_PUNCTUATION = re.compile(r"[\W_]+")


class NamePattern:
    """A pattern that ignores case and punctuation: ``"Gene_ID" in NamePattern("geneid")``."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern, re.VERBOSE)

    def __or__(self, other: NamePattern) -> NamePattern:
        return NamePattern(f"{self._pattern.pattern}|{other._pattern.pattern}")

    def __contains__(self, name: str) -> bool:
        return bool(self._pattern.fullmatch(normalize_name(name)))


def normalize_name(name: str) -> str:
    return (name if name.isalnum() else _PUNCTUATION.sub("", name)).casefold()


SYMBOL = NamePattern(
    r"(gene|hugo|hgnc|mgi|official|officialgene|prgene)?symbols?|(external|associated)?genenames?"
    r"|ilmngene|identifier|geneassignment|featurename|pggenes"
)
GENE_ID = NamePattern(
    r"""(ensembl|entrez|ncbi)?(gene|transcript|probe|probeset|feature|mirna|clone|protein)s?
        (stable)?(ids?|name|accession(number)?)?
    | (ensembl|entrez|refseq|unigene|genbank|uniprot|tracking|target|tx)(id)? | idref
    | reporter(ids?|name|identifier|ref|(database|sequence|group).*)?
    | (hugo|gene|hgnc)?symbols? | locus(tag|id)? | orf | yorf | gbacc | compositeelementref
    | (pg)?proteingroups? | (master)?protein(group)?accessions"""
)
SAMPLE_ID = NamePattern(
    r"(sample|patient|subject|specimen|array)(ids?|name|barcode)|samples|patient"
)
# These do not identify what the rows are: Xena names its gene column "sample".
ANY_ID = NamePattern(r"|x|ids?|names?|index|sample|rownames?|unnamed0|accession|barcode|no|nr")
SERIAL = NamePattern(r"|x|index|unnamed0|no|nr|num|number|row|sn|serial(no|number)?")
# Differential expression results. A SHORT_STATISTIC may be a sample if no STATISTIC is present.
MEAN_LEVEL = NamePattern(r"basemean|aveexpr|logcpm")
STATISTIC = MEAN_LEVEL | NamePattern(
    r"(avg)?log2?(fc|foldchange)|foldchange|lfcse|(adj)?[pq]val(ue)?(adj)?|padj|fdr|teststat"
)
SHORT_STATISTIC = NamePattern(r"stat|t|b|f|lr|z|p|se|ci[lr]|(pct|value)[12]")
P_VALUE = re.compile(r"(?<![a-z])([pq].?val(ue)?|p.?adj|fdr)(?![a-z])", re.IGNORECASE)
CODE_CLASS = NamePattern(r"codeclass|classname")
WELL = NamePattern(r"well.*|pos(ition)?|tech(nical)?rep(licate)?")
FLAG = NamePattern(r"reverse|decoy|(potential)?contaminant|controltype")
GENE_METADATA = (
    STATISTIC
    | CODE_CLASS
    | FLAG
    | NamePattern(
        r"""(gene|transcript|probe)?(description|desc|title|biotype|length|start|end|strand)(bp)?
    | (gene|transcript)type | (gene)?(chr|chrom(osome)?(name)?) | seqnames? | cytoband | stop
    | width | (start|end)?pos(ition)? | eff(ective)?length | .*gc(content|percent) | gweight | gi
    | transcriptids | copies | (gene|tf)family | stdev | ttest | (mean|average)[a-z]{3,}
    | samplesabovethreshold"""
    )
)
DETECTION_CALL = NamePattern(
    r"(abs)?call\d*|.*detection(p|pval|pvalue|call|score)?\d*|.*(beadstderr|avgnbeads)"
)
SAMPLE_METADATA = NamePattern(
    r"""(class|label|target|group|condition|phenotype|diagnosis|outcome|response|status|subtype
        |type|tissue|treatment|disease|batch|plate|replicate|split|sex|gender|stage|grade|age
        |donor|individual|subject|patient|event|time|survival|relapse|rin|bmi|factor)
        (e?s|id|label|code|num|numeric|binary|encoded)?
    | os | dfs | pfs | rfs | dss | pfi | dfi
    | (os|dfs|pfs|rfs|dss|pfi|dfi|survival|vital|disease)(time|status|state|event|months|days)
    | (sample|cell|tumou?r|cancer|tissue)type | age(atdiagnosis|years) | eweight"""
)
TOTAL = NamePattern(
    r"""(grand|sub|row|col|column)?(totals?|sums?)(counts?|reads)? | mean | average | median
    | n?(nofeature|ambiguous|unmapped|multimapping) | toolowaqual | notaligned
    | alignmentnotunique | librarysize | geo(metric)?mean[a-z]*
    | (size|scaling|norm(ali[sz]ation)?)factors? | (max|plate)?lod | [lu]loq | missing(data)?freq"""
)
ANNOTATION = SYMBOL | GENE_ID | GENE_METADATA | DETECTION_CALL | SAMPLE_ID | SAMPLE_METADATA | TOTAL
# Salmon, kallisto, RSEM and GDC write one file per sample, with one column per measure.
MEASURE = NamePattern(r"numreads|estcounts|expectedcount|(tpm|fpkm)?unstranded")

TCGA_PATIENT = r"^(TCGA[-._]\w\w[-._]\w{4})"
_SAMPLE_IDS = re.compile(
    r"(GSM|[SED]R[RXS]|SAMN)\d+|(TCGA|TARGET|GTEX)[-._]|(sample|patient)[-._ ]?\d"
    r"|.*\.(bam|sam|cel|fastq|fq)(\.gz)?$|(.*\D)?1[23]\d[NC]$",  # the last is a TMT channel
    re.IGNORECASE,
)
_GENE_IDS = re.compile(
    r"ENS[A-Z]*[GT]\d{6}|FBgn\d|WBGene\d|AT\dG\d{5}|Y[A-P][LR]\d{3}[WC]|[NX][MR]_\d|MIMAT\d"
    r"|[a-z]{3}-(mir|let)-|ILMN_\d|A_\d\d_P\d|AFFX|cg\d{8}|.+[-_](at|st)$|gene[-._ ]?\d|gene-",
    re.IGNORECASE,
)
# Only those with a letter inside, since P12345 may be a patient.
_UNIPROT_IDS = re.compile(r"(sp\|)?([OPQ]\d(?=\d*[A-Z])[A-Z\d]{3}\d|A0A\d[A-Z\d]{6})\b")
_COMMON_SYMBOLS = re.compile(
    r"(GAPDH|ACTB|TP53|TRP53|EGFR|BRCA[12]|ESR1|ERBB2|PTEN|KRAS|MYC|A1BG|A2M|RP[LS]\d+|ZNF\d+"
    r"|ZFP\d+|SLC\d+A\d+|COL\d+A\d|KRT\d+|TMEM\d+|C\d+ORF\d+|CXCL\d+|CYP\d+[A-Z]\d+)($|[ |])",
    re.IGNORECASE,
)
_STATISTICS = (
    r"(base|geo)?mean|average|avg|median|st.?dev|log\d*.?fc|fold.?change|[pq].?val(ue)?|padj"
    r"|(max|min|total|reference).?(counts?|reads|intensity)|% ?cv|cv ?%"
)
# These also occur as initials and as treatment names.
_ABBREVIATIONS = "ave|sd|std|se|sem|cv|var|min|max|sum|total|fc|lfc|fdr|ratio|diff|score|vs"


def is_statistic(name: str, strict: bool = False) -> bool:
    """Return whether ``name`` denotes a statistic: ``meanWT``, or unless ``strict``, ``sd_WT``."""
    words = _STATISTICS if strict else f"{_STATISTICS}|{_ABBREVIATIONS}"
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(re.search(rf"(?i)(?<![a-z])({words})(?![a-z])", spaced))


def is_total(row_id: str) -> bool:
    # Fast path: most ids end in a digit, and no total does.
    return not row_id[-1:].isdigit() and (row_id.startswith("__") or row_id in TOTAL)


def has_common_symbols(symbols: Sequence[str]) -> bool:
    """Return whether over 2% of ``symbols`` are common human or mouse gene symbols."""
    return compute_match_fraction(symbols, _COMMON_SYMBOLS.match) > 0.02


def compute_match_fraction(ids: Sequence[str], predicate: Callable[[str], object]) -> float:
    """Return the fraction of ``ids`` that satisfy ``predicate``, in an evenly spaced subset."""
    subset = ids[:: len(ids) // 2000 + 1]
    return sum(bool(predicate(name)) for name in subset) / max(len(subset), 1)


def score_gene_ids(ids: Sequence[str]) -> int:
    """Return 1 for recognizable gene ids, -1 for recognizable sample ids, and 0 otherwise."""
    if compute_match_fraction(ids, _SAMPLE_IDS.match) > 0.5:
        return -1
    return int(
        compute_match_fraction(ids, _GENE_IDS.match) > 0.5
        or compute_match_fraction(ids, _UNIPROT_IDS.match) > 0.1
        or has_common_symbols(ids)
    )
