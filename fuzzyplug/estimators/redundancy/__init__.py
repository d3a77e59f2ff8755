"""Removal of redundant genes by a fuzzy equivalence relation (Bonilla Huerta et al., 2008).

Bonilla Huerta, Duval and Hao, "Fuzzy logic for elimination of redundant information of microarray
data". The modules follow the sections of its "Materials and Methods":

1. ``fuzzification``: "Fuzzy discretization of gene expression levels" (Figure 5).
2. ``closure``: "Correlation matrix" (cosine similarity), "Fuzzy equivalence relation" (max-min
   transitive closure) and "alpha-cuts for fuzzy relations" (`Equivalence.cut` and ``jump``).
3. ``grouping``: `group_by_cosine` chains steps 1 and 2; `Grouping.find_representatives` is
   "Eliminating redundancy while dealing with relevant genes", with a criterion plugin.

``reducer`` has the estimator, which runs these steps for ``similarity="cosine"``. Not in the paper:
`group_by_residual`, the default, and ``spanning_tree``, which gives the closure in linear memory.
"""
