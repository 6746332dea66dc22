// What a plugin passes to `registerChannel`, as far as Kite uses it. It is the same on both hosts.

export interface ChannelPlugin {
  id: string;
  meta?: object;
  configSchema?: { schema?: object; uiHints?: object };
  config: {
    listAccountIds?(config: object): string[];
    resolveAccount(config: object, account: string): unknown;
    isConfigured?(account: unknown, config: object): boolean | Promise<boolean>;
    unconfiguredReason?(account: unknown, config: object): string;
    isLinked?(account: unknown, config: object): string | Promise<string>;
  };
  auth?: { login?(params: object): Promise<unknown> };
  status?: { probeAccount?(params: object): Promise<ProbeResult | undefined> };
  gateway?: {
    startAccount?(context: object): Promise<{ stop?(): unknown } | undefined>;
    stopAccount?(context: object): Promise<unknown>;
  };
  outbound?: {
    textChunkLimit?: number;
    sendText?(params: object): Promise<SendResult | undefined>;
    sendMedia?(params: object): Promise<SendResult | undefined>;
    sendPayload?(params: object): Promise<SendResult | undefined>;
    sendPoll?(params: object): Promise<SendResult | undefined>;
    presentationCapabilities?: { buttons?: boolean; limits?: { actions?: { maxActions?: number; maxLabelLength?: number } } };
    renderPresentation?(params: object): Promise<object | null> | object | null;
  };
  capabilities?: { media?: boolean; reactions?: boolean; reply?: boolean; threads?: boolean };
  heartbeat?: { sendTyping?(params: object): unknown; clearTyping?(params: object): unknown };
  threading?: { buildToolContext?(params: object): { currentChannelId?: string } | undefined };
  actions?: {
    describeMessageTool?(params: object): { actions?: string[]; mediaSourceParams?: string[] | Record<string, string[]> } | null;
    /** Clawdbot's way to list them. */
    listActions?(params: object): string[];
    supportsAction?(params: object): boolean;
    handleAction?(params: object): Promise<{ content: { text?: string }[]; details?: unknown }>;
  };
}

export interface ProbeResult {
  ok: boolean;
  status?: unknown;
  error?: unknown;
  bot?: { username?: string; name?: string; displayName?: string; canReadAllGroupMessages?: boolean };
  application?: { id?: string; intents?: { messageContent?: string } };
}

/** Some plugins return their error where others throw it. */
export interface SendResult {
  messageId?: string | number;
  ok?: boolean;
  error?: unknown;
}

/** A plugin's `info` has a line for each message, often with its text. */
export const logger = { debug() {}, info() {}, warn: console.warn, error: console.error };

/** Whether the platform has any way to point at a message. */
export function knowsMessages({ capabilities }: ChannelPlugin): boolean {
  return Boolean(capabilities?.reply || capabilities?.threads || capabilities?.reactions);
}
