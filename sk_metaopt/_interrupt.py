"""Notice Ctrl-C even when an estimator swallows it, as MLPClassifier and skorch do."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_thread = threading.local()


@contextmanager
def watching_for_interrupt() -> Iterator[None]:
    """Within this block, `raise_if_interrupted` knows of any KeyboardInterrupt from a signal."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return

    def remember(number: int, frame: FrameType | None) -> None:
        try:
            previous(number, frame)
        except KeyboardInterrupt:
            _thread.interrupted = True
            raise

    signal.signal(signal.SIGINT, remember)
    try:
        yield
        raise_if_interrupted()
    finally:
        signal.signal(signal.SIGINT, previous)
        _thread.interrupted = False


def raise_if_interrupted() -> None:
    if getattr(_thread, "interrupted", False):
        raise KeyboardInterrupt
