"""Published results of Bonilla Huerta et al. (2008). Accuracies are in percent."""

from itertools import product

import numpy as np

GROUP_COUNTS = {"leukemia": 1360, "colon": 943, "lymphoma": 435}

# The (peak, mean) over panel sizes of a filter alone, then of that filter after the grouping.
FIGURES = {
    "leukemia": {
        "bw": [(95.8, 90.2), (100, 87.8)],
        "t": [(95.8, 83.7), (97.2, 93.4)],
        "wilcoxon": [(87.5, 75.6), (98.6, 94.7)],
    },
    "colon": {
        "bw": [(88.7, 86.5), (90.3, 82.0)],
        "t": [(80.6, 75.4), (85.5, 84.8)],
        "wilcoxon": [(82.3, 77.8), (85.5, 83.6)],
    },
    "lymphoma": {
        "bw": [(92.7, 89.3), (92.7, 83.5)],
        "t": [(87.5, 84.4), (88.5, 79.3)],
        "wilcoxon": [(93.8, 91.0), (86.5, 78.8)],
    },
}
TABLE_2 = {
    "leukemia": {
        "bw": [(98.6, 94.5), (100, 95.7)],
        "t": [(97.2, 91.6), (97.2, 91.0)],
        "wilcoxon": [(95.8, 86.9), (98.6, 91.8)],
    },
    "colon": {
        "bw": [(88.7, 87.2), (90.3, 87.3)],
        "t": [(80.6, 70.3), (85.4, 80.8)],
        "wilcoxon": [(82.2, 72.5), (85.4, 81.3)],
    },
    "lymphoma": {
        "bw": [(92.7, 87.7), (93.7, 88.2)],
        "t": [(87.5, 84.5), (89.5, 83.6)],
        "wilcoxon": [(93.7, 88.7), (90.6, 84.2)],
    },
}

# The paper's gene indices are 1-based.
TABLE_3 = -1 + np.fromstring(
    "4847 4196 1834 6041 3252 1882 1745 1829 2121 2020 2111 3320 4366 6005 4229 461 "
    "4328 6281 2354 6185 1260 6855 4951 2642 1615 6225 235 1144 2363 804",
    int,
    sep=" ",
)

# The last row is headed "TT" in the paper, as is the one above it; we read it as Wilcoxon's test.
_PEAKS = [
    [(97.5, 91.0, 99.4), (90.8, 87.0, 91.7), (93.7, 97.9, 99.3)],
    [(98.3, 91.0, 99.8), (89.3, 87.0, 92.0), (94.7, 97.9, 99.4)],
    [(97.2, 91.0, 98.1), (89.5, 87.0, 88.5), (94.7, 95.8, 98.4)],
    [(96.2, 91.0, 98.4), (89.5, 87.0, 91.9), (91.6, 72.9, 97.9)],
    [(97.7, 91.0, 98.4), (89.8, 87.0, 91.4), (94.7, 100, 98.7)],
    [(98.0, 91.0, 98.4), (90.1, 87.0, 88.7), (93.7, 97.9, 99.1)],
    [(99.4, 91.0, 99.8), (89.5, 87.0, 91.4), (96.8, 93.7, 99.4)],
    [(98.3, 97.0, 100), (89.5, 83.8, 92.4), (94.7, 95.8, 99.6)],
    [(98.8, 91.0, 98.3), (89.5, 87.0, 89.0), (93.7, 89.5, 97.7)],
]
_MODELS = product(("random", "kendall", "snr"), ("bw", "t", "wilcoxon"))
TABLE_4 = {
    model: {
        name: dict(zip(("knn", "lvq", "svm"), peaks, strict=True))
        for name, peaks in zip(GROUP_COUNTS, row, strict=True)
    }
    for model, row in zip(_MODELS, _PEAKS, strict=True)
}
