"""A chat platform that a module speaks for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ._callbacks import Callback
from ._errors import ErrorCode, RpcError
from ._router import Router
from .protocol import Abilities, Caller, Deliver

if TYPE_CHECKING:
    from ._module import Module


class Retry:
    """Errors for `send` to raise, which tell the kernel when to try again."""

    @staticmethod
    def later(cause: str) -> RpcError:
        """A passing fault: the kernel backs off, and keeps trying."""
        return RpcError(ErrorCode.FAILED, cause, {"retry": True})

    @staticmethod
    def after(seconds: float, cause: str) -> RpcError:
        data = {"retry": True, "retry_after_ms": max(round(seconds * 1000), 0)}
        return RpcError(ErrorCode.FAILED, cause, data)

    @staticmethod
    def never(cause: str) -> RpcError:
        """The platform refused for good."""
        return RpcError(ErrorCode.FAILED, cause, {"retry": False})


class Channel:
    """Made by `Module.channel`."""

    def __init__(
        self, module: Module, name: str, send: Callback, abilities: Abilities, act: Callback | None
    ) -> None:
        self.name = name
        self._module, self._send, self._abilities, self._act = module, send, abilities, act

    async def receive(self, message: Mapping[str, Any]) -> None:
        """Hands over a `protocol.MessageReceived`, which needs only `sender` and `content`.

        Returns once it is on the kernel's disk. Only then tell the platform that it arrived.
        """
        await self._module.publish("channel.message.received", {**message, "channel": self.name})


def route_channels(router: Router, channels: Mapping[str, Channel]) -> None:
    def channel_of(params: Mapping[str, Any]) -> Channel:
        if channel := channels.get(params.get("channel", "")):
            return channel
        raise RpcError(ErrorCode.NOT_FOUND, f"no channel `{params.get('channel')}` here")

    async def send(message: Deliver, _: Caller) -> Any:
        delivered = await channel_of(message)._send(message)
        return delivered if isinstance(delivered, dict) else {}

    async def abilities(params: dict[str, Any], _: Caller) -> Abilities:
        return channel_of(params)._abilities

    async def act(params: dict[str, Any], _: Caller) -> Any:
        if carry_out := channel_of(params)._act:
            return await carry_out(params)
        raise RpcError(ErrorCode.NOT_FOUND, f"`{params['channel']}` has no actions")

    router.add("send", send, only="kernel")
    router.add("channel.abilities", abilities)
    router.add("channel.act", act, only="kernel")
