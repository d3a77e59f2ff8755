"""Any scikit-learn classifier works. LinearClassifier adds saving and explanations."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from fuzzyplug import Floats, Ints, LinearClassifier


class ShrunkenLDA(LinearClassifier):
    def __init__(self, shrinkage: float = 0.5) -> None:
        self.shrinkage = shrinkage

    def solve(self, X: Floats, y: Ints) -> tuple[Floats, Floats]:
        lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=self.shrinkage).fit(X, y)
        return lda.coef_, lda.intercept_
