// Kite's buttons on Discord. The plugin's own would be forgotten after a while, or a restart.

import { labelIn, MARK } from "./buttons.ts";
import { type Interaction, origin } from "./discord-commands.ts";
import type { Manager } from "./wire.ts";

const ROW = 1;
const BUTTON = 2;
const SECONDARY = 2;
const IN_ROW = 5;

/** The plugin's `ButtonInteraction`. */
interface Press {
  rawData: Interaction["rawData"] & { data: { custom_id: string }; message: { id: string; content: string } };
  acknowledge(): Promise<unknown>;
}

export function buttonRows(labels: string[]): object[] {
  const buttons = labels.map((label) => ({ type: BUTTON, style: SECONDARY, label, custom_id: MARK + label }));
  const rows = Object.values(Object.groupBy(buttons, (_, index) => Math.floor(index / IN_ROW)));
  return rows.map((components) => ({ type: ROW, components }));
}

/** A component in the shape that the plugin's client registers and runs. */
export function buttonHandler(account: string, manager: Manager) {
  return {
    type: BUTTON,
    customId: MARK,
    customIdParser: (id: string) => ({ key: labelIn(id) === undefined ? id : MARK, data: {} }),
    async run(press: Press) {
      const { id, data, message } = press.rawData;
      const quote = { content: message.content, own: true };
      const pressed = { ...origin(account, press.rawData), press_id: id, text: labelIn(data.custom_id)!, reply_to: message.id, quote };
      await manager.receive(pressed);
      await press.acknowledge();
    },
  };
}
