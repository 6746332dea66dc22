"""What the launcher gives a module: its layout, its data folder and its credentials."""

from __future__ import annotations

import asyncio
import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import cast

from .protocol import Credentials, Layout


def not_launched(cause: str) -> SystemExit:
    return SystemExit(
        f"this module got no credentials ({cause}). Kite's launcher gives them: put the module's"
        " folder under `extensions/` in the home and start Kite"
    )


def read_layout() -> Layout:
    file = os.environ.get("KITE_MODULE_LAYOUT")
    given = json.loads(Path(file).read_bytes()) if file else {}
    empty = dict.fromkeys(("name", "version", "module_type", "settings"))
    folder = given.get("folder") or os.path.dirname(os.path.abspath(sys.argv[0]))
    return cast(Layout, {**empty, "tools": {}, "hooks": [], **given, "folder": folder})


def data_dir() -> Path:
    if folder := os.environ.get("KITE_MODULE_DATA"):
        return Path(folder)
    raise not_launched("KITE_MODULE_DATA is not set")


def follow_credentials(on_given: Callable[[Credentials], None], on_end: Callable[[], None]) -> None:
    """Takes them from the environment if they are there, or else from each boot line on stdin."""
    with suppress(KeyError, ValueError):
        token, id = os.environ["KITE_TOKEN"], os.environ["KITE_MODULE_ID"]
        port = int(os.environ["KITE_KERNEL_PORT"])
        return on_given({"token": token, "kernel_port": port, "module_id": id})
    if os.isatty(0):
        raise not_launched("stdin is a terminal")
    loop = asyncio.get_running_loop()

    def read() -> None:
        # Not `sys.stdin`: Python aborts if a thread holds its lock at the exit.
        with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as lines:
            for line in lines:
                with suppress(ValueError):
                    match json.loads(line):
                        case {"token": str(), "kernel_port": int(), "module_id": str()} as given:
                            tell(on_given, given)
        tell(on_end)

    def tell(listener: Callable[..., None], *arguments: object) -> None:
        # The loop may have closed.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(listener, *arguments)

    threading.Thread(target=read, name="stdin", daemon=True).start()
