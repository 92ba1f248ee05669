"""The autorelease pool that every call into macOS's frameworks needs."""

from collections.abc import Iterator
from contextlib import contextmanager

import objc


@contextmanager
def autoreleased() -> Iterator[None]:
    """Free what the frameworks make in a block or call, as only Cocoa's own run loop would."""
    with objc.autorelease_pool():
        yield
