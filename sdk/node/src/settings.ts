// A module's settings. The launcher keeps them.

import type { Blame } from "./blame.ts";
import type { Module } from "./module.ts";
import type { Router } from "./router.ts";
import type { Fields } from "./types.ts";

const DESCRIPTIONS = {
  get: "Shows this module's settings and their schema, with secrets masked.",
  update: "Changes the settings that it names. null brings back a default.",
  reset: "Brings back the default of every setting.",
};

export class Settings {
  values: Fields | undefined;
  readonly listeners: ((values: Fields) => unknown)[] = [];
  readonly #blame: Blame;

  constructor(blame: Blame) {
    this.#blame = blame;
  }

  async replace(values: Fields): Promise<object> {
    this.values = values;
    for (const listener of this.listeners) {
      await this.#blame.logging("onSettings", () => listener(values));
    }
    return {};
  }

  route(router: Router, module: Module): void {
    router.add("apply_settings", ({ values }) => this.replace(values), "launcher");
    for (const [verb, description] of Object.entries(DESCRIPTIONS)) {
      const method = `${verb}_settings`;
      router.add(method, (params) => module.call(`launcher.${method}`, params));
      router.describe(["module", "config", verb], method, description);
    }
  }
}
