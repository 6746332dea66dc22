import builtins
import json
import sys
from functools import partial

import pytest
from kite_module_sdk import Context, ErrorCode, Module, RpcError, protocol
from kite_module_sdk._errors import Blame
from kite_module_sdk._handlers import load_layout
from kite_module_sdk._router import Router


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Writes and loads a module's files, and returns a function that calls its tools."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(builtins, "__import__", builtins.__import__)

    def load(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        handlers = tmp_path.glob("tools/*/handler.py")
        tools = {file.parent.name: {"offer": {}, "handler": str(file)} for file in handlers}
        blame = Blame(tmp_path)
        router = Router(blame, partial(Context, object()))
        load_layout({"folder": str(tmp_path), "tools": tools, "hooks": []}, router, blame)
        call = {"args": {}, "call_id": "c", "context": {"role": "owner"}}
        return lambda tool: router.answer(tool, call, {"id": "kernel", "kind": "kernel"})

    return load


async def test_each_tool_imports_its_own_neighbours_and_the_shared_files(load, tmp_path):
    handler = """
import common, parts.inner
from . import helper as same
def execute(args, context):
    import helper
    return [helper.NAME, parts.inner.NAME, helper is same, common.NAME]
"""
    files = {"common.py": "NAME = 'common'"}
    for name in "a", "b":
        files[f"tools/{name}/handler.py"] = handler
        files[f"tools/{name}/helper.py"] = f"NAME = '{name}'"
        files[f"tools/{name}/parts/inner.py"] = "from helper import NAME"
    call = load(files)
    assert await call("a") == ["a", "a", True, "common"]
    assert await call("b") == ["b", "b", True, "common"]
    assert not list(tmp_path.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("exits", "import sys\nsys.exit(2)", "SystemExit: 2 (tools/exits/handler.py:2)"),
        ("short", "\ndef execute(args): ...", "of (args, context) (tools/short/handler.py:2)"),
        ("spent", "def execute(*_):\n next(iter([]))", "StopIteration (tools/spent/handler.py:2)"),
        ("deep", "import json\nexecute = lambda *_: json.loads('')", "(tools/deep/handler.py:2)"),
        ("evals", "execute = lambda *_: eval('(')", "(tools/evals/handler.py:1)"),
    ],
)
async def test_an_error_names_the_line(load, name, source, expected):
    with pytest.raises(RpcError) as failure:
        await load({f"tools/{name}/handler.py": source})(name)
    assert failure.value.message.endswith(expected)


@pytest.mark.parametrize("verdict", ["''", "0", "1", "{'allowed': False}"])
async def test_an_unclear_verdict_refuses(load, verdict, tmp_path):
    source = f"check_permission = lambda *_: {verdict}\nexecute = lambda *_: 'ran'"
    with pytest.raises(RpcError) as refusal:
        await load({f"tools/{tmp_path.name}/handler.py": source})(tmp_path.name)
    assert refusal.value.code == ErrorCode.FORBIDDEN


def test_a_context_has_the_protocols_members_and_passes_as_json():
    added = Context.__annotations__.keys() - protocol.Context.__annotations__.keys()
    assert added == {"call_id", "settings", "module"}
    assert protocol.Context.__annotations__.keys() < Context.__annotations__.keys()
    context = Context(object(), {"role": "owner"}, "c")
    assert (context.role, context["role"], context.message_id) == ("owner", "owner", None)
    assert json.loads(json.dumps(context)) == {"role": "owner", "call_id": "c", "settings": {}}


async def test_misuse_teaches_the_fix():
    module = Module()
    with pytest.raises(TypeError, match=r"@module\.tool\(\)"):
        module.tool(lambda args, context: None)
    with pytest.raises(TypeError, match=r"function of \(params, caller\)"):
        module.method("m")(lambda params: None)
    with pytest.raises(TypeError, match="the code comes first"):
        RpcError("why", "what")
    with pytest.raises(RuntimeError, match="@module.background"):
        await module.publish("too.soon")
