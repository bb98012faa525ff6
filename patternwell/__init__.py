"""Find patterns in data without listing them all.

The public names are listed in `__init__.pyi`. Each loads on first use, so importing the package starts no compiler.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
