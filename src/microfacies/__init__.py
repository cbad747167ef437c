"""Classify carbonate rock from thin sections and micro-CT scans.

>>> import microfacies
>>> model = microfacies.train("sections")
>>> microfacies.predict(model, "new-sections").specimens.predicted.tolist()
['Grainstone']
"""

import lazy_loader

from microfacies.version import __version__ as __version__

# The names in __init__.pyi are imported on first use, so that `--help` does not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
