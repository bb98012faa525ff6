"""How kernels are compiled.

numba's disk cache notices a change to a kernel's own file, but not to a callee in another. So a module's kernels are
cached in a folder named after a hash of every source that they can call. Where the package lies does not matter.
"""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Self, TypeVar, cast

import numba
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., object])

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from patternwell([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_USES_NUMBA = re.compile(r"^(from patternwell\.jit|from numba|import numba)\b", re.MULTILINE)


@cache
def _source(module: Path) -> str:
    return module.read_text(encoding="utf-8")


def _is_compiled(module: Path) -> bool:
    """Kernels call other kernels, and may have the values of a `constants.py` compiled into them."""
    return module.is_file() and (module.stem == "constants" or bool(_USES_NUMBA.search(_source(module))))


@cache
def _compiled_imports(module: Path) -> frozenset[Path]:
    imported = set()
    for dotted, names in _IMPORT.findall(_source(module)):
        home = _PACKAGE.joinpath(*dotted.split("."))
        if home.is_dir():
            imported |= {home / f"{name}.py" for name in re.findall(r"\w+", names)}
        else:
            imported.add(home.with_suffix(".py"))
    return frozenset(filter(_is_compiled, imported))


@cache
def cache_folder(module: Path) -> Path:
    """Where a module's kernels are kept. It changes with the module, and with all that its kernels can reach."""
    reached, waiting = {module}, [module]
    while waiting:
        new = _compiled_imports(waiting.pop()) - reached
        reached |= new
        waiting += new
    digest = hashlib.sha256("".join(_source(path) for path in sorted(reached)).encode()).hexdigest()[:16]
    name = ".".join(module.relative_to(_PACKAGE).with_suffix("").parts)
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("patternwell")) / f"{name}-{digest}"


class CacheLocator:
    """Tells numba where to keep a kernel. The methods are those that `NUMBA_CACHE_LOCATOR_CLASSES` asks for."""

    def __init__(self, function: Callable[..., object], file: str) -> None:
        self._folder = cache_folder(Path(file))
        self._py_file = file  # numba reads this to warn of a kernel that it cannot cache
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., object], file: str) -> Self:
        return cls(function, file)

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return str(self._line)


def _compile(function: F, **options: object) -> F:
    usual = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.CacheLocator"
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual


def kernel(function: F) -> F:
    """Compile on first use, with a disk cache and without the GIL. Never `fastmath`."""
    return _compile(function)


def borrowing(function: F) -> F:
    """A kernel that allocates nothing and returns no array, so it can skip reference counting.

    Counting costs an atomic operation for each array of a NamedTuple in each call.
    """
    return _compile(function, _nrt=False)


def inlined(function: F) -> F:
    """A borrowing kernel that LLVM copies into its callers."""
    return _compile(function, _nrt=False, forceinline=True)


def reordering(function: F) -> F:
    """A borrowing kernel whose sums may be reordered, to vectorise. Not for bounds, nor for anything seeded."""
    return _compile(function, _nrt=False, fastmath={"reassoc", "contract"})
