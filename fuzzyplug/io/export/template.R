# A gene-expression model, exported by fuzzyplug. For research use only. It needs only base R.
#
# Usage
#   source("model.R")
#   expression <- read.delim("expression.tsv", row.names = 1, check.names = FALSE)
#   predict_fuzzyplug(expression)
#
#   `expression` is a matrix or a data frame of genes x samples, with the gene ids as row names.
#   Other genes are ignored, and NA is a missing value. The result has a row for each sample.
#
$DESCRIPTION
predict_fuzzyplug <- local({
  # Return a list of columns, from cells that are given row by row.
  table_by_row <- function(names, ...) {
    cells <- matrix(list(...), ncol = length(names), byrow = TRUE)
    structure(lapply(seq_along(names), function(j) unlist(cells[, j])), names = names)
  }

  # ---- 1. The genes, in the order of the vector x ----

  genes <- $GENES

  # ---- 2. The fitted parameters, with a table for each step of section 3 ----

  parameters <- list()

$TABLES

  # ---- 3. The model, for the values x of one sample ----

  predict_sample <- function(x) {
$ASSIGNMENTS
    list(results = list($RESULTS), imputed = $IMPUTED, no_call = $NO_CALL)
  }

  # ---- 4. Input validation ----

  # Return why the row names `ids` allow no call, or "".
  check_genes <- function(ids) {
    absent <- genes$id[genes$is_required & !genes$id %in% ids]
    repeated <- intersect(genes$id, ids[duplicated(ids)])
    if (length(absent)) return(paste0("$MISSING_GENE", absent[1]))
    if (length(repeated)) paste0("$DUPLICATE_GENE", repeated[1]) else ""
  }

  # Predict one column of the input, which may hold text. `problem` is the result of check_genes.
  predict_column <- function(cells, problem) {
    if (!is.numeric(cells)) cells <- trimws(as.character(cells))
    is_missing <- is.na(cells) | cells %in% c("", "NA")
    x <- suppressWarnings(as.numeric(cells))
    if (problem == "" && !all(is_missing | is.finite(x))) problem <- "$NOT_A_NUMBER"
    output <- predict_sample(ifelse(is.finite(x), x, NA_real_))
    if (problem != "") {
      output[c("imputed", "no_call")] <- list(NA_real_, problem)
    } else if (output$no_call == "" && anyNA(output$results)) {
      output$no_call <- "$UNDEFINED_RESULT"
    }
    if (output$no_call != "") output$results <- lapply(output$results, `[`, NA_integer_)
    c(output$results, output[c("imputed", "no_call")])
  }

  function(expression) {
    if (is.null(dim(expression))) expression <- as.matrix(expression)
    ids <- rownames(expression)
    if (is.null(ids) || !ncol(expression)) {
      stop("expression must be genes x samples, with the gene ids as row names.")
    }
    Encoding(ids)[Encoding(ids) == "unknown" & validUTF8(ids)] <- "UTF-8"
    rows <- match(genes$id, ids)
    problem <- check_genes(ids)
    outputs <- lapply(seq_len(ncol(expression)), function(j) {
      predict_column(expression[, j, drop = TRUE][rows], problem)
    })
    columns <- c($COLUMNS, "imputed", "no_call")
    calls <- data.frame(row.names = seq_along(outputs))
    for (k in seq_along(columns)) calls[[k]] <- unname(sapply(outputs, `[[`, k))
    names(calls) <- columns
    if (!is.null(colnames(expression))) rownames(calls) <- make.unique(colnames(expression))
    calls
  }
})
