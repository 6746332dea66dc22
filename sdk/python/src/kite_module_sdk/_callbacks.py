"""Runs the author's functions: coroutines on the loop, and plain ones in threads."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Callback = Callable[..., Awaitable[Any]]

# Apart from the loop's own pool, which is small, and which resolves host names.
_threads = ThreadPoolExecutor(max_workers=64, thread_name_prefix="handler")


def callback(function: Callable[..., Any], *parameters: str) -> Callback:
    """Checks that `function` takes these parameters, and makes it awaitable."""
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        name = getattr(function, "__name__", repr(function))
        raise TypeError(f"`{name}` must be a function of ({', '.join(parameters)})") from None
    if inspect.iscoroutinefunction(function):
        return function

    def guarded(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except StopIteration as error:
            # A future cannot hold this one, and would never finish.
            raise RuntimeError("StopIteration").with_traceback(error.__traceback__) from None

    async def in_thread(*arguments: Any) -> Any:
        work = _threads.submit(contextvars.copy_context().run, guarded, *arguments)
        result = await asyncio.wrap_future(work)
        return await result if inspect.isawaitable(result) else result

    return in_thread
