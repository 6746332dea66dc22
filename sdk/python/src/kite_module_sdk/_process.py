"""Gives a whole process to a module."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import NoReturn

EXIT_SECONDS = 1
"""Python would wait for ever for a thread that blocks, or a task that ignores its cancellation."""


def run_to_exit(serve: Callable[[], Awaitable[None]]) -> NoReturn:
    async def main() -> int:
        status = 0
        try:
            await serve()
        except SystemExit as failure:
            print(failure, file=sys.stderr)
            status = 1
        deadline = threading.Timer(EXIT_SECONDS, os._exit, [status])
        deadline.daemon = True
        deadline.start()
        return status

    sys.exit(asyncio.run(main()))
