"""Write fuzzyplug/data/genes/human.tsv.xz from the SQLite file of Bioconductor's org.Hs.eg.db.

python tests/data/genes/derive_table.py PATH/org.Hs.eg.sqlite
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd

from fuzzyplug.data.genes.normalization import normalize_gene_id

OUTPUT_PATH = Path(__file__).parents[3] / "fuzzyplug" / "data" / "genes" / "human.tsv.xz"
GENE_QUERY = """select _id, cast(gene_id as integer) as entrez, symbol, gene_name, gene_type
    from genes join gene_info using (_id) join genetype using (_id)"""
# Aliases that could also be a positional id, a missing value or a clinical column name.
AMBIGUOUS_ALIAS = (
    r".{0,2}|[a-z]?[\d.]+|(row|col|var|gene)\.?\d+|nan|null|none|age|sex|bmi|rin|type|time"
)


def build_table(database):
    genes = pd.read_sql(GENE_QUERY, database, index_col="_id")
    table = genes.loc[genes["gene_type"] != "biological-region", ["entrez", "symbol"]]
    table["ensembl"] = (
        select_ensembl_ids(database, genes).groupby("_id")["ensembl_id"].agg(" ".join)
    )
    table["aliases"] = select_aliases(database, genes).groupby("_id")["alias_symbol"].agg(" ".join)
    return table.sort_values("entrez")


def select_ensembl_ids(database, genes):
    """Assign a shared id to the gene that is named, not a readthrough, and protein-coding."""
    links = pd.read_sql("select * from ensembl", database).join(genes, on="_id")
    penalty = (
        4 * links["symbol"].str.fullmatch(r"LOC\d+")
        + 2 * links["gene_name"].str.contains("readthrough")
        + (links["gene_type"] != "protein-coding")
    )
    links = links[penalty == penalty.groupby(links["ensembl_id"]).transform("min")]
    return links.drop_duplicates("ensembl_id", keep=False)


def select_aliases(database, genes):
    """Return the aliases that belong to exactly one gene and are not the symbol of any gene."""
    names = pd.read_sql("select * from alias", database)
    names["key"] = names["alias_symbol"].map(normalize_gene_id)
    names = names.drop_duplicates(["_id", "key"]).drop_duplicates("key", keep=False)
    is_excluded = names["key"].isin(genes["symbol"].map(normalize_gene_id)) | names[
        "key"
    ].str.fullmatch(AMBIGUOUS_ALIAS)
    return names[~is_excluded & names["alias_symbol"].str.fullmatch(r"[\w.@-]+")]


if __name__ == "__main__":
    with closing(sqlite3.connect(f"file:{sys.argv[1]}?mode=ro", uri=True)) as database:
        build_table(database).to_csv(OUTPUT_PATH, sep="\t", index=False)
