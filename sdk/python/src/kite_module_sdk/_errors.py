"""Errors as they cross the wire, and where in the author's code they came from."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Awaitable
from enum import IntEnum
from pathlib import Path
from typing import Any

log = logging.getLogger("kite_module_sdk")


class ErrorCode(IntEnum):
    METHOD_NOT_FOUND = -32601
    INVALID_PARAMS = -32602
    FAILED = -32000
    """The method ran and did not succeed."""
    UNAVAILABLE = -32001
    """The link failed, or the target is not connected. The call may have run."""
    TIMEOUT = -32002
    FORBIDDEN = -32003
    NOT_FOUND = -32004
    OVER_LIMIT = -32005
    UNAUTHENTICATED = -32006


class RpcError(Exception):
    """A call's failure. Raised in a handler, it reaches the caller as it is."""

    def __init__(self, code: int, message: str, data: Any = None) -> None:
        if not isinstance(code, int):
            raise TypeError('the code comes first: RpcError(ErrorCode.FAILED, "why")')
        super().__init__(code, message, data)
        self.code, self.message, self.data = code, str(message), data

    def __str__(self) -> str:
        return self.message


class Blame:
    """Logs an exception's trace, and names the line of the module's own code that raised it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def __call__(self, what: str, error: BaseException) -> str:
        frames = traceback.walk_tb(error.__traceback__)
        places = [(frame.f_code.co_filename, line) for frame, line in frames]
        message = str(error)
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno or 1))
            message = error.msg
        own = (f" ({file}:{line})" for name, line in reversed(places) if (file := self._own(name)))
        place = next(own, "")
        log.error("%s failed%s:", what, place, exc_info=error)
        return type(error).__name__ + (f": {message}" if message else "") + place

    async def logging(self, what: str, work: Awaitable[Any]) -> None:
        """Awaits work whose failure nobody else can be told of."""
        try:
            await work
        except (Exception, SystemExit) as error:
            self(what, error)

    def _own(self, name: str) -> Path | None:
        file = Path(name).resolve()
        # Code with no file has a name such as `<string>`.
        if not file.is_file() or not file.is_relative_to(self._folder):
            return None
        own = file.relative_to(self._folder)
        installed = "site-packages" in own.parts or file.parent == Path(__file__).resolve().parent
        return None if installed else own
