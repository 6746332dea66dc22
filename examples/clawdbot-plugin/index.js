export default function register(api) {
  api.registerTool({
    name: "reverse",
    description: "Writes a text backwards.",
    parameters: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    async execute(_callId, { text }) {
      const characters = Array.from(new Intl.Segmenter().segment(text), (it) => it.segment);
      return { content: [{ type: "text", text: characters.toReversed().join("") }] };
    },
  });
}
