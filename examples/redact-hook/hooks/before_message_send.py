import re
from typing import Any

CARD_NUMBER = re.compile(r"\b(?:\d{4}[ -]?){3}\d{4}\b")


def handle(data: dict[str, Any], context: object) -> dict[str, Any]:
    return {"content": CARD_NUMBER.sub("[card number]", data["content"])}
