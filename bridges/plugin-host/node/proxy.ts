// Runs before all else when a proxy is set, and makes it hold for the clients that Node's own
// NODE_USE_ENV_PROXY does not reach.

import https from "node:https";
import { createRequire, syncBuiltinESMExports } from "node:module";

// The hosts' undici would replace Node's dispatcher with a direct one as it loads.
const undici = createRequire(`${process.env.KITE_HOST_PACKAGE}/`)("undici");
undici.setGlobalDispatcher(new undici.EnvHttpProxyAgent());

// Slack's plugin gives a proxy from the host's undici 8 to its own undici 7, whose handlers differ.
if (undici.Dispatcher1Wrapper) {
  const base = Object.getPrototypeOf(undici.Agent.prototype);
  base.dispatch = new Proxy(base.dispatch, {
    apply: (dispatch, self, [request, handler]) =>
      Reflect.apply(dispatch, self, [request, undici.Dispatcher1Wrapper.wrapHandler(handler)]),
  });
}

// Plugins make agents of their own. A subclass is left alone: it is a proxy from their settings.
https.Agent = new Proxy(https.Agent, {
  construct: (Agent, [options, ...rest], type) =>
    Reflect.construct(Agent, [type === https.Agent ? { ...options, proxyEnv: process.env } : options, ...rest], type),
});

// `ws` opens its own connection unless it is given an agent.
https.request = new Proxy(https.request, {
  apply(request, self, [options, ...rest]) {
    const lacksAgent = options?.headers?.Upgrade === "websocket" && !options.agent;
    return Reflect.apply(request, self, [lacksAgent ? { ...options, agent: https.globalAgent } : options, ...rest]);
  },
});

syncBuiltinESMExports();
