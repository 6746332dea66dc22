// Opens the host that this process runs on.

import { Sdk as ClawdbotSdk } from "../../plugin-host/node/clawdbot-2026.1.24/sdk.ts";
import type { Sdk } from "../../plugin-host/node/loader.ts";
import { runtimeFactory } from "../../plugin-host/node/openclaw-2026.9.6/runtime.ts";
import { Sdk as OpenClawSdk } from "../../plugin-host/node/openclaw-2026.9.6/sdk.ts";
import { scope } from "../../plugin-host/node/scope.ts";
import { hookMemory } from "./clawdbot-2026.1.24/memory.ts";
import type { Setup } from "./wire.ts";

export interface Opened {
  sdk: Sdk;
  /** Makes a plugin's `api.runtime`. */
  runtime(plugin: string, config: () => object): object;
}

export function openHost({ dialect, host, stateDir }: Setup): Opened {
  if (dialect === "openclaw") {
    const sdk = new OpenClawSdk(host);
    return { sdk, runtime: runtimeFactory(sdk, stateDir) };
  }
  const sdk = new ClawdbotSdk(host, () => scope.getStore()?.config ?? {});
  hookMemory(sdk.dist);
  return { sdk, runtime: () => sdk.runtime() };
}
