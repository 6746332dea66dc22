import re
from collections import Counter
from typing import Any

from kite_module_sdk import Context


async def check_permission(args: dict[str, Any], context: Context) -> str | None:
    if len(args["text"]) <= 1000:
        return None
    owners = await context.module.owners(context.agent_identity)
    return None if context.peer_identity in owners else "only owners may count a long text"


def execute(args: dict[str, Any], context: Context) -> dict[str, Any]:
    words = re.findall(r"\w+", args["text"].casefold())
    return {"words": len(words), "frequent": dict(Counter(words).most_common(args.get("top", 3)))}
