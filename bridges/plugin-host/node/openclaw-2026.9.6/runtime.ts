// `api.runtime`. The host's own takes seconds to load, so each part loads when it is first used.

import type { HostFunction } from "../modules.ts";
import type { Sdk } from "./sdk.ts";

/** Returns the maker of each plugin's runtime. Call it before any plugin loads. */
export function runtimeFactory(sdk: Sdk, stateDir: string) {
  let createBlobStore: HostFunction;
  const blobStores = { chunk: "loader-runtime-load", name: "createPluginBlobStore" };
  // Its chunk does not export it.
  sdk.chunks.intercept({ ...blobStores, wrap: (original) => (createBlobStore = original) });

  const stores = () => sdk.require("openclaw/plugin-sdk/plugin-state-store-runtime");
  let whole: object | undefined;
  const rest = () => (whole ??= sdk.require("./dist/plugins/runtime/index.js").createPluginRuntime());

  return (pluginId: string, config: () => object) => {
    const own = {
      config: { current: config, loadConfig: config },
      state: {
        resolveStateDir: () => stateDir,
        openKeyedStore: (options: object) => stores().createPluginStateKeyedStore(pluginId, options),
        openSyncKeyedStore: (options: object) => stores().createPluginStateSyncKeyedStore(pluginId, options),
        openBlobStore(options: object) {
          sdk.chunks.load(blobStores);
          return createBlobStore(pluginId, options);
        },
      },
    };
    return new Proxy(own, { get: (_, key) => Reflect.get(key in own ? own : rest(), key) });
  };
}
