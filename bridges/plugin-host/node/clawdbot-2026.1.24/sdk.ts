// The plugin SDK of Clawdbot 2026.1.24, and the first step of every process that runs its code.

import { realpathSync } from "node:fs";
import { createRequire, registerHooks } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { checkVersion } from "../modules.ts";
import { Dist } from "./dist.ts";

const VERSION = "2026.1.24-3";
const HOST_NAMES = ["clawdbot", "moltbot", "openclaw"];

export class Sdk {
  readonly root: string;
  readonly dist: Dist;
  readonly require: NodeJS.Require;
  readonly transpiling: object;
  readonly #aliases: Record<string, string>;
  #runtime?: object;

  /** From here on, any import of the SDK reaches the one copy in `root`, whose config is `config()`. */
  constructor(root: string, config: () => object) {
    this.root = realpathSync(root);
    checkVersion(this.root, "Clawdbot", VERSION);
    this.dist = new Dist(this.root);
    this.require = createRequire(join(this.root, "package.json"));

    const file = (path: string) => join(this.root, "dist", path);
    this.#aliases = {
      ...Object.fromEntries(HOST_NAMES.map((host) => [`${host}/plugin-sdk`, file("plugin-sdk/index.js")])),
      // llm-task looks for this beside `dist`, and so cannot run as it is published.
      "../../../agents/pi-embedded-runner.js": file("agents/pi-embedded-runner.js"),
      "@matrix-org/matrix-sdk-crypto-nodejs": join(import.meta.dirname, "no-matrix-crypto.cjs"),
    };
    this.transpiling = { alias: this.#aliases };
    registerHooks({
      resolve: (specifier, context, next) =>
        Object.hasOwn(this.#aliases, specifier)
          ? { url: pathToFileURL(this.#aliases[specifier]!).href, shortCircuit: true }
          : next(specifier, context),
    });

    this.dist.replace("config/io.js", {
      loadConfig: config,
      writeConfigFile: () => Promise.reject(new Error("Kite does not let plugins write its settings")),
    });
    // The host would keep a log file of its own in /tmp, with a line for every message.
    const logging = { level: "fatal", consoleLevel: "warn", file: join(process.env.TMPDIR!, "clawdbot.log") };
    this.dist.replace("logging/config.js", { readLoggingConfig: () => logging });
  }

  offers(specifier: string, name: string): boolean {
    return Object.hasOwn(this.#aliases, specifier) && name in this.require(this.#aliases[specifier]!);
  }

  /** `api.runtime`. Make every change to `dist` first. */
  runtime(): object {
    return (this.#runtime ??= this.dist.require("plugins/runtime/index.js").createPluginRuntime());
  }
}
