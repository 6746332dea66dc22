"""What a tool or hook is told about its call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .protocol import Chat, SessionRef

if TYPE_CHECKING:
    from ._module import Module


class Context(dict[str, Any]):
    """Whom a call is for, and where. The kernel fills it in, so it can be trusted.

    Each member but `module` is also a key, so a context can be passed on as JSON.
    """

    peer_identity: str
    agent_identity: str
    role: str
    """The peer's role with this agent."""
    is_owner: bool
    channel: str
    """Without a session, the route, such as `cli`."""
    account: str | None
    chat: Chat | None
    session: SessionRef | None
    sender: str | None
    message_id: str | None
    workspace: str
    """The person's or group's folder. It exists."""
    call_id: str | None
    """`None` in a hook."""
    settings: dict[str, Any]
    """From the tool's file under `permissions/`. The module's own are `module.settings`."""
    module: Module

    def __init__(
        self,
        module: Module,
        members: Mapping[str, Any],
        call_id: str | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(members, call_id=call_id, settings=settings or {})
        self.module = module

    # Hidden from type checkers, which would otherwise pass any misspelt member.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in self or name in Context.__annotations__:
                return self.get(name)
            members = ", ".join(Context.__annotations__)
            raise AttributeError(f"a context has no `{name}`; it has: {members}")
