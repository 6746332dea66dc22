export async function execute({ text }, context) {
  const file = `${context.workspace}/notes.txt`;
  await Deno.writeTextFile(file, `- ${text}\n`, { append: true });
  return Deno.readTextFile(file);
}
