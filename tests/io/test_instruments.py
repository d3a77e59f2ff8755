"""Tables in the layouts of instruments and consortia that have no signature."""

import fuzzyplug as fp


def test_gct_skips_id_column_of_row_numbers(write_file):
    rows = "#1.3\n2,2,2,0\nid,Name,Description,a,b\n0,ENSG01,TP53,1,2\n1,ENSG02,MYC,3,4\n"
    data = fp.read(write_file(rows.replace(",", "\t")))
    assert data.symbols.to_dict() == {"ENSG01": "TP53", "ENSG02": "MYC"}


def test_plate_table_uses_gene_column_as_ids(write_file):
    data = fp.read(write_file("Well,Gene,a,b\nA1,TP53,21.5,22.5\nA2,MYC,25.5,26.5\n"))
    assert list(data.expression.columns) == ["TP53", "MYC"]


def test_ct_column_names_set_ct_scale(write_file):
    assert fp.read(write_file("Sample,TP53 Ct,MYC Ct\na,21.5,22.5\nb,25.5,26.5\n")).scale == "ct"


def test_symbols_with_entrez_ids_determine_orientation(write_file):
    data = fp.read(write_file(",TP53 (7157),MYC (4609)\nACH-1,1.5,2.5\nACH-2,3.5,4.5\n"))
    assert list(data.expression.index) == ["ACH-1", "ACH-2"]


def test_factor_row_makes_orientation_ambiguous(write_file, read_with_suggested_option):
    path = write_file("Samples,a,b,c\nFactors,x,x,y\nUrea,1.5,2.5,3\nTaurine,3.5,4.5,5\n")
    assert list(
        read_with_suggested_option(path, "it is ambiguous", option_index=1).expression.index
    ) == ["a", "b", "c"]


def test_numeric_doses_are_accepted_as_sample_ids(write_file):
    data = fp.read(write_file("gene,0.1,0.5\nTP53,1,2\nMYC,3,4\n"))
    assert list(data.expression.index) == ["0.1", "0.5"]


def test_metadata_like_name_between_genes_is_kept(write_file):
    data = fp.read(write_file("gene,a,b\nbatch,1,2\ndpp,10,20\nrin,30,40\ntim,50,60\nage,70,80\n"))
    assert list(data.expression.columns) == ["dpp", "rin", "tim"]
