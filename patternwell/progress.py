"""A progress bar on standard error, which appears only if the work takes a while."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def wanted(shown: bool | None = None) -> bool:
    """By default there is a bar on a terminal and in a notebook."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules if shown is None else shown


@contextmanager
def progress_bar(title: str, shown: bool | None = None) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done."""
    if not wanted(shown):
        yield lambda share: None
        return
    from tqdm import tqdm

    with tqdm(desc=title, total=1, delay=0.3, miniters=0, leave=False, bar_format="{l_bar}{bar:30}| {elapsed}") as bar:
        yield lambda share: bar.update(share - bar.n)
