import { Module } from "@kite/module-sdk";

const kite = new Module();
kite.method("echo", (params) => params);
kite.method("burst", async ({ count, at_once, data }) => {
  const publish = async () => {
    while (count-- > 0) await kite.publish("bench.out", data);
  };
  await Promise.all(Array.from({ length: at_once }, publish));
});
kite.tool("mirror", { description: "Returns its arguments.", parameters: { text: "string" } }, (args) => args);
kite.on("bench.in", async ({ data }) => {
  if (data.answer) await kite.publish("bench.heard", null);
});
kite.run();
