"""A limit on BLAS threads, which on small matrices cost more than they save."""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the loaded libraries takes milliseconds, so it is done once.
_controller = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager:
    return _controller().limit(limits=1, user_api="blas")
