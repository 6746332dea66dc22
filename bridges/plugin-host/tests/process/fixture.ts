// A plugin process for the tests, with a host of two chunks that it writes itself.

import { mkdirSync, writeFileSync } from "node:fs";
import { Chunks, hookModules } from "../../node/modules.ts";
import { Pipe } from "../../node/pipe.ts";

mkdirSync("host/dist", { recursive: true });
writeFileSync(
  "host/dist/words-AAAAAAAA.mjs",
  `globalThis.loaded = true;
function word() { return "host"; }
function greet() { return "hello, " + word(); }
export { greet as g };`,
);
hookModules("host", "host");
const chunks = new Chunks("host/dist");
const greet = { chunk: "words", name: "greet" };

new Pipe().serve({
  environment: () => Object.keys(process.env),
  echo(text: string) {
    console.log('{"id":1,"result":"printed, not sent"}');
    return text.slice(0, -1);
  },
  spin() {
    setImmediate(() => {
      for (;;);
    });
  },
  async greet(intercepted: string) {
    chunks.intercept({ chunk: "words", name: intercepted, wrap: (original) => () => `${original()} of Kite` });
    chunks.defer(greet);
    const call = await chunks.import(greet);
    return { loaded_early: "loaded" in globalThis, greeting: call() };
  },
});
