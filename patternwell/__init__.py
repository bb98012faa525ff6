"""Find patterns in data without listing them all.

Names load on first use, so that importing the package costs nothing and pulls in no compiler.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from patternwell.client import Client as Client
    from patternwell.collections.collection import Collection as Collection
    from patternwell.collections.collection import collect as collect
    from patternwell.collections.outliers import outliers as outliers
    from patternwell.data.dataset import Dataset as Dataset
    from patternwell.data.reading import read as read
    from patternwell.errors import PatternwellError as PatternwellError
    from patternwell.models.fitting import Fit as Fit
    from patternwell.models.fitting import fit as fit
    from patternwell.models.model import Model as Model
    from patternwell.patterns.measures import measure as measure
    from patternwell.sampling.sampler import Sampler as Sampler
    from patternwell.sampling.sampler import sample as sample

_HOMES = {
    "Client": "patternwell.client",
    "Collection": "patternwell.collections.collection",
    "collect": "patternwell.collections.collection",
    "outliers": "patternwell.collections.outliers",
    "Dataset": "patternwell.data.dataset",
    "Fit": "patternwell.models.fitting",
    "Model": "patternwell.models.model",
    "PatternwellError": "patternwell.errors",
    "fit": "patternwell.models.fitting",
    "Sampler": "patternwell.sampling.sampler",
    "measure": "patternwell.patterns.measures",
    "read": "patternwell.data.reading",
    "sample": "patternwell.sampling.sampler",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'patternwell' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
