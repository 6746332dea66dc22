import asyncio

from kite_module_sdk import Module

module = Module()


@module.method()
async def echo(params, caller):
    return params


@module.method()
async def burst(params, caller):
    turns = iter(range(params["count"]))

    async def publish():
        for _ in turns:
            await module.publish("bench.out", params["data"])

    await asyncio.gather(*(publish() for _ in range(params["at_once"])))


@module.tool(parameters={"text": "string"})
async def mirror(args, context):
    """Returns its arguments."""
    return args


@module.on("bench.in")
async def hear(event):
    if event["data"]["answer"]:
        await module.publish("bench.heard", None)


module.run()
