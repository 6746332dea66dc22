/**
 * @param {{ zone: string, at?: string }} args
 * @param {import("@kite/module-sdk").Context} context
 */
export function execute({ zone, at }, context) {
  const locale = String(context.module.settings.locale);
  const format = new Intl.DateTimeFormat(locale, { timeZone: zone, dateStyle: "full", timeStyle: "short" });
  return format.format(at ? new Date(at) : new Date());
}
