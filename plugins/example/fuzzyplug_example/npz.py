from zipfile import BadZipFile

import fuzzyplug as fp


def claims(source: fp.Source) -> bool:
    return source.path.suffix == ".npz"


def read(source: fp.Source) -> fp.Content:
    import numpy as np
    import pandas as pd

    try:
        with source.path.open("rb") as file, np.load(file) as arrays:
            values = pd.DataFrame(arrays["X"], arrays["samples"], arrays["genes"])
            metadata = pd.DataFrame({"class": arrays["y"]}, values.index)
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise fp.DataError(f"it needs the arrays X, y, samples and genes ({error}).") from error
    return fp.Content(values, metadata, label="class")


@fp.hookimpl
def fuzzyplug_readers() -> list[fp.Reader]:
    return [fp.Reader("npz", read, "NumPy arrays X, y, samples and genes", claims=claims)]
