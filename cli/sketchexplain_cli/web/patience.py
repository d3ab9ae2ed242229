"""Ending a request's work when its visitor has left, or when its time is up."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

import sketchexplain as sx

T = TypeVar("T")
MAX_SECONDS = 30


class OutOfPatience(BaseException):
    """Not an `Exception`, so that no handler takes it for a fault of the model or the method."""


async def while_wanted(request: Request, work: Callable[[], T]) -> T:
    """Does the work in a thread. It ends at its next `sx.stop_point` once nobody waits for the answer."""
    await request.body()
    # With the body read, the only message that can still come says that the visitor has gone.
    departure = asyncio.ensure_future(request.receive())
    deadline = time.monotonic() + MAX_SECONDS

    def check() -> None:
        if departure.done():
            raise OutOfPatience("the request was abandoned")
        if time.monotonic() > deadline:
            raise OutOfPatience(f"stopped at the page's limit of {MAX_SECONDS} s; use the command line")

    def checked_work() -> T:
        try:
            with sx.stoppable(check):
                return work()
        except OutOfPatience as reason:
            raise sx.SketchExplainError(str(reason)) from None

    try:
        return await run_in_threadpool(checked_work)
    finally:
        departure.cancel()
