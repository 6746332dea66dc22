// Some plugins name an account themselves, when it logs in. Kite's `default` is then the latest one.

import type { ChannelPlugin } from "./contract.ts";
import type { AccountRef, Manager } from "./wire.ts";

const DEFAULT = "default";

export class Alias {
  #own = DEFAULT;

  /** Looks again, while the account does not run. Returns the plugin's name for `account`. */
  renew(account: string, plugin: ChannelPlugin, cfg: object): string {
    if (account !== this.#own) return account;
    const listed = plugin.config.listAccountIds?.(cfg) ?? [];
    return (this.#own = listed.includes(DEFAULT) ? DEFAULT : (listed.at(-1) ?? DEFAULT));
  }

  toPlugin<T extends AccountRef>(request: T): T {
    return request.account === DEFAULT ? { ...request, account: this.#own } : request;
  }

  /** The same manager, for a plugin that speaks of the account by its own name. */
  toKite(manager: Manager): Manager {
    const named = <T extends AccountRef>(it: T) => (it.account === this.#own ? { ...it, account: DEFAULT } : it);
    return {
      ...manager,
      receive: (message) => manager.receive(named(message)),
      allowance: (message) => manager.allowance(named(message)),
      answered: (message) => manager.answered(named(message)),
      link: (link) => manager.link(named(link)),
    };
  }
}
