// Kite's buttons. Each carries its label, so a press needs nothing that a restart would lose.

import type { ChannelPlugin } from "./contract.ts";

/** Starts a button's data, and keeps the plugin's own handlers from taking it for theirs. */
export const MARK = "kitebtn:";

/** The label of the button that sent `data`, unless that is none of Kite's. */
export function labelIn(data: unknown): string | undefined {
  return typeof data === "string" && data.startsWith(MARK) ? data.slice(MARK.length) : undefined;
}

export function showsButtons({ outbound }: ChannelPlugin): boolean {
  return Boolean(outbound?.presentationCapabilities?.buttons && outbound.renderPresentation && outbound.sendPayload);
}

/** The plugin's own payload for a text with buttons, unless they do not fit its platform. */
export async function withButtons({ outbound }: ChannelPlugin, labels: string[], context: { text: string }) {
  const { maxActions = Infinity, maxLabelLength = Infinity } = outbound?.presentationCapabilities?.limits?.actions ?? {};
  if (labels.length > maxActions || labels.some(({ length }) => length > maxLabelLength)) return undefined;
  const buttons = labels.map((label) => ({ label, value: MARK + label }));
  const presentation = { blocks: [{ type: "buttons", buttons }] };
  const payload = { text: context.text, presentation };
  const rendered = await outbound?.renderPresentation?.({ payload, presentation, ctx: { ...context, payload } });
  // Left in, it would be rendered again.
  return rendered ? { ...rendered, presentation: undefined } : undefined;
}
