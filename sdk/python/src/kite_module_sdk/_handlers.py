"""Loads the handlers in a module's folder."""

from __future__ import annotations

import builtins
import importlib
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from ._callbacks import Callback, callback
from ._errors import Blame, ErrorCode, RpcError, log
from ._router import Router
from .protocol import Layout

_neighbours: dict[str, set[str]] = {}
"""For each package that stands for a folder of handlers, what can be imported from that folder."""
_plain_import = builtins.__import__


def load_layout(layout: Layout, router: Router, blame: Blame) -> list[str]:
    """Returns what did not load. That is still offered, and each call gets the error."""
    folder, problems = Path(layout["folder"]), []

    def load(what: str, file: str, name: str, given: str) -> tuple[Callback, Callback | None]:
        try:
            members = vars(_import_handler(Path(file)))
        except (Exception, SystemExit) as error:
            return broken(what, blame(f"loading {what}", error)), None
        function = members.get(name)
        try:
            if function is None:
                raise TypeError(f"there is no `{name}`; add `def {name}({given}, context):`")
            handler = callback(function, given, "context")
            function = members.get("check_permission")
            return handler, None if function is None else callback(function, given, "context")
        except TypeError as error:
            line = function.__code__.co_firstlineno if isinstance(function, FunctionType) else 1
            problem = f"TypeError: {error} ({os.path.relpath(file, folder)}:{line})"
            log.error("loading %s failed: %s", what, problem)
            return broken(what, problem), None

    def broken(what: str, problem: str) -> Callback:
        async def fail(*_: Any) -> NoReturn:
            raise RpcError(ErrorCode.FAILED, problem)

        problems.append(f"{what} did not load: {problem}")
        return fail

    if (layout["tools"] or layout["hooks"]) and str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    # Bytecode is checked by size and whole seconds, so it could hide an edit from the reload.
    writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    for name, tool in layout["tools"].items():
        execute, check = load(f"the tool `{name}`", tool["handler"], "execute", "args")
        router.add_tool(name, tool["offer"], execute, check)
    for hook in layout["hooks"]:
        handle, _ = load(f"the hook `{hook['point']}`", hook["handler"], "handle", "data")
        router.add_hook(hook["point"], hook["offer"], handle)
    sys.dont_write_bytecode = writes_no_bytecode
    return problems


def _import_handler(file: Path) -> ModuleType:
    """Each folder is a package of its own, so that two tools can each have a `helper.py`."""
    package = f"{file.parent.parent.name}/{file.parent.name}".replace(".", "_")
    if package not in sys.modules:
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(file.parent)]
        sys.modules[package] = importlib.util.module_from_spec(spec)
        _neighbours[package] = {path.stem for path in file.parent.glob("*.py") if path != file}
        _neighbours[package] |= {path.parent.name for path in file.parent.glob("*/*.py")}
        if _neighbours[package]:
            builtins.__import__ = _import_neighbours_first
    return importlib.import_module(f"{package}.{file.stem}")


def _import_neighbours_first(
    name: str,
    globals: Mapping[str, object] | None = None,
    locals: Mapping[str, object] | None = None,
    fromlist: Sequence[str] | None = (),
    level: int = 0,
) -> ModuleType:
    """In a handler's folder, reads `import helper` as `from . import helper`.

    `sys.path` cannot do this: it would give every tool the first `helper` that was imported.
    """
    package = str(globals.get("__package__")).partition(".")[0] if globals else ""
    if level == 0 and name.partition(".")[0] in _neighbours.get(package, ()):
        globals, level = {"__package__": package}, 1
    return _plain_import(name, globals, locals, fromlist, level)
