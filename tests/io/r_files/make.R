# Generates the files in this directory from synthetic values: Rscript make.R
# Requires Matrix, Biobase, SummarizedExperiment, DESeq2, edgeR and limma.
suppressPackageStartupMessages({
  library(Matrix); library(Biobase); library(DESeq2); library(edgeR)
})

# Gene g of sample s has the value 10 g + s, except for one zero.
counts <- outer(1:6, 1:4, function(g, s) 10L * g + s)
counts[2, 3] <- 0L
dimnames(counts) <- list(paste0("g", 1:6), paste0("s", 1:4))
pheno <- data.frame(
  condition = factor(c("tumour", "normal", "tumour", "normal"), c("tumour", "normal")),
  row.names = colnames(counts)
)
genes <- data.frame(symbol = c("TP53", "MYC", "EGFR", "KRAS", "PTEN", NA), row.names = rownames(counts))
save_rds <- function(object, name, ...) saveRDS(object, paste0(name, ".rds"), ...)

save_rds(counts, "matrix")
save_rds(counts + 0, "matrix_xz", compress = "xz")
save_rds(counts, "matrix_bzip2_version2", compress = "bzip2", version = 2)
save_rds(counts, "matrix_ascii", ascii = TRUE, compress = FALSE)
save_rds(t(counts), "samples_in_rows")
save_rds(unname(counts), "unnamed")
with_na <- counts; with_na[1, 2] <- NA
save_rds(with_na, "integer_na")
save_rds(with_na + 0, "double_na")
sparse <- Matrix(counts, sparse = TRUE)
save_rds(sparse, "sparse_columns")
save_rds(as(sparse, "RsparseMatrix"), "sparse_rows")
save_rds(as(sparse, "TsparseMatrix"), "sparse_triplets")
save_rds(Matrix(counts, sparse = FALSE), "dense_s4")
save_rds(sparseMatrix(1, 1, x = 1, dims = c(1e6, 1e3), repr = "T"), "too_many_values")
save_rds(1:2e9, "long_range")

save_rds(as.data.frame(counts), "frame")
save_rds(data.frame(gene_id = rownames(counts), counts, row.names = NULL), "frame_with_ids")
save_rds(cbind(as.data.frame(t(counts)), pheno), "frame_with_labels")
save_rds(data.frame(
  sample = rep(colnames(counts), each = 6), gene = rownames(counts), count = c(counts)
), "frame_long")
site <- c("Z\xfcrich", "Oslo", "Oslo", NA); Encoding(site) <- "latin1"
save_rds(data.frame(
  pheno, site, town = c("\u0141\u00f3d\u017a", "a\tb", "", "NA"), age = c(61, 47.5, NA, 1e5),
  smoker = c(TRUE, FALSE, NA, TRUE), seen = as.Date("2020-02-29") + 0:3,
  code = as.character(c(7L, NA, 9L, 10L))
)[4:1, ], "sheet")

eset <- ExpressionSet(counts + 0, AnnotatedDataFrame(pheno), AnnotatedDataFrame(genes))
save_rds(eset, "expression_set")
save_rds(list(GSE1_series_matrix.txt.gz = eset), "getgeo_list")
se <- SummarizedExperiment(list(counts = counts, tpm = counts / 2), rowData = genes, colData = pheno)
save_rds(se, "summarized")
ranges <- GRanges("chr1", IRanges(1:6 * 100, width = 50, names = rownames(counts)), symbol = genes$symbol)
ranged <- SummarizedExperiment(list(unname(counts)), rowRanges = ranges, colData = pheno)
save_rds(ranged, "ranged")
exons <- split(unname(granges(ranges)), rownames(counts)); mcols(exons) <- genes
save_rds(SummarizedExperiment(list(counts = sparse), rowRanges = exons, colData = pheno), "ranged_by_exons")
old <- se
old@assays <- new("ShallowSimpleListAssays", data = assays(se))
save_rds(old, "summarized_old", compress = "xz")
assayNames(se) <- c("first", "second")
save_rds(se, "two_assays")
assay(se, "first") <- DelayedArray::DelayedArray(counts)
save_rds(se, "delayed")
dds <- estimateSizeFactors(DESeqDataSetFromMatrix(counts, pheno, ~condition, rowData = genes))
save_rds(dds, "deseq", compress = "xz")
save_rds(DGEList(counts, samples = pheno, genes = genes), "dgelist")
save_rds(new("EList", list(E = counts + 0, targets = pheno, genes = genes)), "elist")

save_rds(list(x = t(counts), condition = pheno$condition), "list_with_labels")
save_rds(lm(dist ~ speed, cars, model = FALSE, qr = FALSE), "model")
shuffled <- pheno[c(2, 1, 3, 4), , drop = FALSE]
compiled_function <- compiler::cmpfun(function() stop("evaluated"))
bytes <- structure(as.raw(1:5), note = "x")
package <- as.environment("package:stats")
delayedAssign("promise", file.create("evaluated"))
save(compiled_function, counts, shuffled, file = "workspace.RData")
save(
  bytes, package, compiled_function, promise, counts, shuffled,
  file = "unsupported_objects.RData", eval.promises = FALSE
)
doubled <- counts * 2
swapped <- data.frame(condition = rev(pheno$condition), row.names = paste0("x", 1:4))
save(counts, doubled, pheno, swapped, file = "several.RData")
frame <- as.data.frame(counts)
save(frame, pheno, file = "frames.RData")
