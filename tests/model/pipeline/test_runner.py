import attrs

from fuzzyplug.model.pipeline.runner import fit_pipelines


@attrs.define(eq=False)
class Append:
    letter: str
    fits: int = 0

    def fit(self, word):
        self.fits += 1
        return word + self.letter


def test_fit_pipelines_fits_shared_prefix_once():
    a, b, c, d = map(Append, "abcd")
    pipelines = [(a, b, c), (d, c), (a, b), (a, b, d), (a, b, c)]
    fitted = dict(fit_pipelines(pipelines, ""))
    assert [fitted[pipeline] for pipeline in pipelines] == ["abc", "dc", "ab", "abd", "abc"]
    assert (a.fits, b.fits, c.fits) == (1, 1, 2)
