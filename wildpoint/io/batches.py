"""Working through a long stream in batches, and on other threads, with bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, repeat
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def batched(
    items: Iterable[_Item], size_of: Callable[[_Item], int], full_size: int
) -> Iterator[list[_Item]]:
    """Yield lists of neighbouring items. Each ends as soon as its sizes add up to `full_size`."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= full_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def map_ahead(
    work: Callable[[_Item], _Result], items: Iterable[_Item], *, n_threads: int, n_ahead: int
) -> Iterator[_Result]:
    """Like `map`, but other threads do the `work` on up to `n_ahead` items in advance."""
    items, pending = iter(items), deque[Future[_Result]]()
    yield from map(work, islice(items, 2))  # a small file is done before a thread would start
    with ThreadPoolExecutor(n_threads) as threads:
        for item in items:
            pending.append(threads.submit(work, item))
            if len(pending) > n_ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def read_ahead(items: Iterable[_Item], n_ahead: int) -> Iterator[_Item]:
    """Yield `items`, none of which is None, while another thread fetches the next ones."""
    rest = (item for item in items)  # unlike other iterators, a generator ends at its first error
    for item in map_ahead(lambda _: next(rest, None), repeat(None), n_threads=1, n_ahead=n_ahead):
        if item is None:
            return
        yield item
