"""Write a Kite module in Python.

A `Module` holds the tools, hooks, methods, listeners and channels that you give it, and serves
them together with those in its folder. Values from the wire are plain dicts, typed in `protocol`.
"""

from ._channel import Channel, Retry
from ._context import Context
from ._errors import ErrorCode, RpcError
from ._module import Module

__all__ = ["Channel", "Context", "ErrorCode", "Module", "Retry", "RpcError"]
