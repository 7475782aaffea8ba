"""Progress bars on standard error."""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any

_LOCK = threading.RLock()


class _HiddenProgressBar(nullcontext):
    """The part of tqdm's interface that genecrf uses, without the 20 ms that importing tqdm takes."""

    n = 0

    def __init__(self, iterable: Iterable[Any]) -> None:
        super().__init__(self)
        self._iterable = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self._iterable)

    def __getattr__(self, method_name: str) -> Any:
        return lambda *arguments, **keywords: None


def create_progress_bar(description: str, iterable: Iterable[Any] | None = None, **options: Any) -> Any:
    """Return a tqdm bar with `description`, `iterable` and `options`. It shows only on a terminal, at level INFO."""
    if not (logging.getLogger("genecrf").isEnabledFor(logging.INFO) and sys.stderr and sys.stderr.isatty()):
        return _HiddenProgressBar(() if iterable is None else iterable)
    from tqdm import tqdm

    tqdm.set_lock(_LOCK)  # the default multiprocessing lock starts a second interpreter
    return tqdm(iterable, desc=description, leave=False, **options)
