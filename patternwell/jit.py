"""How kernels are compiled.

numba's disk cache notices a change to a kernel's own file, but not to a callee in another. So each
package's kernels are cached in a folder named after a hash of every source that they can call.
"""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).parent


@cache
def _cache_folder(package: Path) -> str:
    """Kernels may call into their own package, into `data.index` and into the modules beside this one."""
    digest = hashlib.sha256()
    for path in sorted({*_ROOT.glob("*.py"), _ROOT / "data" / "index.py", *package.rglob("*.py")}):
        source = path.read_bytes()
        if b"patternwell.jit import" in source or b"numba" in source:
            digest.update(source)
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "patternwell"
    return str(Path(os.environ.get("NUMBA_CACHE_DIR") or home) / f"{package.name}-{digest.hexdigest()[:16]}")


def _compile(function: F, **options: Any) -> F:
    package = _ROOT / Path(function.__code__.co_filename).relative_to(_ROOT).parts[0]
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder(package)
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = usual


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
