export * from "openclaw/plugin-sdk/string-coerce-runtime";
export * from "openclaw/plugin-sdk/text-chunking";
export { n as parseInlineDirectives } from "openclaw/dist/directive-tags-D9uZSb5h.mjs";
