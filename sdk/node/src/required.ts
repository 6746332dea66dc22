// `import` would parse all of `ws` twice, and load `fetch` along with `http`. That doubles the start.

import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

export const { createServer }: typeof import("node:http") = require("node:http");
export const { WebSocket }: typeof import("ws") = require("ws");
