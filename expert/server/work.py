"""Runs a request's inference on a thread, so that a heavy one stalls no others, and stops it at a time limit."""

import asyncio
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from expert.errors import ExpertError

T = TypeVar("T")
_THREADS = 8
_AGAIN = 0.2  # seconds


class _Interrupt(BaseException):
    """Raised in a thread whose time is up. Like KeyboardInterrupt, it passes every `except Exception`."""


class Workers:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._threads = seconds, ThreadPoolExecutor(_THREADS, "expert")

    async def run(self, work: Callable[[], T]) -> T:
        """The limit counts from now, so it covers the wait for a free thread too."""
        loop, job = asyncio.get_running_loop(), _Job(work)
        future = self._threads.submit(job.run)

        def interrupt() -> None:
            """Again and again, since Python drops an error that lands in a destructor."""
            if not future.done():
                job.interrupt()
                loop.call_later(_AGAIN, interrupt)

        timer = loop.call_later(self._seconds, interrupt)
        try:
            return await asyncio.wrap_future(future)
        except _Interrupt:
            raise ExpertError(f"this takes longer than the server's limit of {self._seconds:g} s") from None
        finally:
            timer.cancel()
            interrupt()  # if the request was cancelled


class _Job(Generic[T]):
    """The lock makes sure that an interrupt reaches this job, and never the next one on the same thread."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work, self._lock = work, threading.Lock()
        self._thread: int | None = None
        self._late = False

    def run(self) -> T:
        try:
            with self._lock:
                self._thread = threading.get_ident()
            if self._late:
                raise _Interrupt
            return self._work()
        finally:
            with self._lock:
                self._thread = None
                if self._late:
                    _raise_in(threading.get_ident(), None)

    def interrupt(self) -> None:
        with self._lock:
            self._late = True
            if self._thread is not None:
                _raise_in(self._thread, _Interrupt)


def _raise_in(thread: int, error: type[BaseException] | None) -> None:
    """CPython raises the error when the thread next runs Python code. None withdraws one that is still to come."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(error) if error else None)
