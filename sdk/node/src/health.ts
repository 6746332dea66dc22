// `GET /health` on loopback, and nothing else.

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { createServer } from "./required.ts";

export interface Health {
  status: "ok" | "unavailable";
}

/** Returns the base URL. */
export async function serveHealth(check: () => Promise<Health>): Promise<string> {
  const server = createServer(async ({ method, url }, response) => {
    if (method !== "GET" || url?.split("?")[0] !== "/health") {
      response.writeHead(404).end();
      return;
    }
    const health = await check();
    response.statusCode = health.status === "ok" ? 200 : 503;
    response.setHeader("content-type", "application/json").end(JSON.stringify(health));
  });
  const listen = async (port: number) => once(server.listen(port, "127.0.0.1"), "listening");
  await listen(Number(process.env.KITE_PREFERRED_PORT ?? 0)).catch(() => listen(0));
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
