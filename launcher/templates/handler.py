from typing import Any

from kite_module_sdk import Context


def check_permission(args: dict[str, Any], context: Context) -> str | None:
    """The switches have allowed the call. Return a reason to refuse it all the same."""
    return None


async def execute(args: dict[str, Any], context: Context) -> str:
    """The arguments fit `parameters` in tool.md. Return text, or any JSON."""
    return f"Hello, {args.get('name', context.peer_identity)}!"
