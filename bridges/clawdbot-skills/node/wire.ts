// The messages on the pipe. src/wire.rs documents them.

export interface Setup {
  dialect: "openclaw" | "clawdbot";
  host: string;
  stateDir: string;
}

export interface Load {
  id: string;
  name: string;
  version: string;
  rootDir: string;
  entries: string[];
  config: object;
  hostConfig: { agents?: { defaults?: object } };
  probe: Context;
  startServices: boolean;
  strict: boolean;
}

export interface Loaded {
  tools: ToolInfo[];
  hooks: { name: string; priority: number }[];
  unserved: string[];
}

export interface ToolInfo {
  name: string;
  description: string;
  parameters: unknown;
  optional: boolean;
  fromFactory: boolean;
}

export interface Context {
  agentId: string;
  agentDir: string;
  workspaceDir: string;
}

export interface Execute {
  plugin: string;
  tool: string;
  callId: string;
  args: unknown;
  context: Context;
}

export interface RunHook {
  plugin: string;
  index: number;
  event: object;
  context: Context;
}
