"""Short gene panels, readable fuzzy rules and honest accuracy from expression data."""

import lazy_loader

# The stub beside this file lists the public names. Each is imported on first use, so that
# listing plugins loads neither numpy nor scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
