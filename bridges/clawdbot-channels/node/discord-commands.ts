// Kite's commands as Discord slash commands. Using one is the same as typing it.

import type { Inbound, Outbound } from "./messages.ts";
import type { Manager, MenuItem, Word } from "./wire.ts";

const CHAT_INPUT = 1;
const SUBCOMMAND = 1;
const STRING = 3;
/** Installed on servers, and usable there and in the bot's private chats: where Kite can reply. */
const REACH = { integration_types: [0], contexts: [0, 1] };
const THREAD_TYPES = new Set([10, 11, 12]);
/** Kite says nothing to most strangers, and Discord would show "thinking" for 15 minutes. */
const LONGEST_THINKING_MS = 10_000;

/** The plugin's `CommandInteraction`. */
export interface Interaction {
  rawData: {
    id: string;
    guild_id?: string;
    channel: { id: string; type: number; parent_id?: string | null };
    member?: { nick?: string | null; user: User };
    user?: User;
    data: { options?: { name: string; value?: string }[] };
  };
  defer(options: { ephemeral: boolean }): Promise<unknown>;
  editReply(payload: object): Promise<{ id: string }>;
  deleteReply(): Promise<unknown>;
}

interface User {
  id: string;
  username: string;
  global_name?: string | null;
}

/** The uses that wait for Kite's answer, by the id of their message. */
const waiting = new Map<string, Interaction>();

/** A command in the shape that the plugin's client registers and runs. */
export function slashCommand(item: MenuItem, account: string, manager: Manager) {
  const { command: name, description, words } = item;
  return {
    name,
    serialize: () => ({ type: CHAT_INPUT, name, description, options: words.map(option), ...REACH }),
    async run(interaction: Interaction) {
      const { id, guild_id } = interaction.rawData;
      // Kite has not seen the sender yet, so a server's other members must see nothing of this.
      await interaction.defer({ ephemeral: guild_id !== undefined });
      waiting.set(id, interaction);
      await manager.receive(asMessage(item, account, interaction));
      setTimeout(() => waiting.delete(id) && interaction.deleteReply().catch(console.warn), LONGEST_THINKING_MS);
    },
  };
}

/** Gives a reply to the use that waits for it, and returns its id. Any other is left to be sent. */
export async function answerCommand({ answers, text }: Outbound): Promise<string | undefined> {
  const interaction = answers && waiting.get(answers);
  if (!interaction) return undefined;
  waiting.delete(answers);
  return (await interaction.editReply({ content: text, allowed_mentions: { parse: [] } })).id;
}

function option({ name, description, kind }: Word) {
  if (kind === "fixed") return { type: SUBCOMMAND, name, description };
  return { type: STRING, name, description, required: kind === "required" };
}

function asMessage({ command, words }: MenuItem, account: string, { rawData }: Interaction): Inbound {
  // Options arrive in the order in which the person filled them in.
  const given = words.flatMap(({ name }) => rawData.data.options?.find((it) => it.name === name) ?? []);
  const text = [`/${command}`, ...given.map(({ name, value }) => value ?? name)].join(" ");
  return { ...origin(account, rawData), message_id: rawData.id, text };
}

/** Who began an interaction, and where. */
export function origin(account: string, rawData: Interaction["rawData"]): Omit<Inbound, "text"> {
  const { guild_id, channel, member } = rawData;
  const user = member?.user ?? rawData.user;
  return {
    channel: "discord",
    account,
    sender: user?.id,
    sender_name: member?.nick ?? user?.global_name ?? user?.username,
    from_bot: false,
    direct: guild_id === undefined,
    chat: channel.id,
    address: `channel:${channel.id}`,
    parent: channel.parent_id ?? undefined,
    thread: THREAD_TYPES.has(channel.type) ? channel.id : undefined,
    space: guild_id,
    attachments: [],
    mentioned: true,
  };
}
