// Code that the plugins import and that Kite gives no occasion to run: about a third of all that
// Telegram loads. It still loads if something does call it.

import type { Chunks, Site } from "../../../plugin-host/node/modules.ts";

const UNUSED: Site[] = [
  { chunk: "agent-runtime", name: "loadModelCatalog" },
  { chunk: "agent-harness-completion-recovery", name: "settleHarnessCompletionTask" },
  { chunk: "apply-session-model-selection", name: "applySessionModelSelection" },
  { chunk: "chat-commands", name: "listSkillCommandsForWorkspace" },
  { chunk: "conversation-label-generator", name: "generateConversationLabel" },
  { chunk: "model-auth-label", name: "resolveModelAuthLabel" },
  { chunk: "model-catalog-decisions", name: "createModelCatalogDecisions" },
  { chunk: "prepared-model-catalog", name: "readPreparedModelCatalog" },
  { chunk: "session-transcript-runtime", name: "readSessionTranscriptEvents" },
];

export function deferUnusedCode(host: Chunks): void {
  for (const site of UNUSED) host.defer(site);
}
