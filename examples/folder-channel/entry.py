import asyncio
from urllib.parse import quote

from kite_module_sdk import Module
from kite_module_sdk.protocol import Deliver

module = Module()
incoming, outgoing = module.data_dir / "in", module.data_dir / "out"
incoming.mkdir(exist_ok=True)
outgoing.mkdir(exist_ok=True)


@module.channel("folder")
def folder(message: Deliver) -> None:
    with open(outgoing / f"{quote(message['to'], safe='')}.txt", "a", encoding="utf-8") as file:
        print(message["content"], file=file)


@module.background
async def watch() -> None:
    while True:
        for file in incoming.glob("*.txt"):
            text, written = file.read_text("utf-8", "replace"), str(file.stat().st_mtime_ns)
            await folder.receive({"sender": file.stem, "content": text, "message_id": written})
            # It is on Kite's disk now. After a crash just here, its id makes it a repeat.
            file.unlink()
        await asyncio.sleep(0.2)


module.run()
