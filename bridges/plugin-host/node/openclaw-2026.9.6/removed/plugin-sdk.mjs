export * from "openclaw/plugin-sdk/core";
export { promptAccountId } from "openclaw/plugin-sdk/setup";
