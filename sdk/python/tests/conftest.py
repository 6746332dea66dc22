import asyncio
import inspect

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs each `async def` test on a loop of its own."""
    test = pyfuncitem.obj
    if inspect.iscoroutinefunction(test):
        fixtures = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
        asyncio.run(asyncio.wait_for(test(**fixtures), 60))
        return True
