// A plugin with 500 tools that answer at once. Every other one is made by a factory.

const parameters = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
const execute = (_id, { text }) => ({ content: [{ type: "text", text }] });

export default function register(api) {
  for (let number = 0; number < 500; number++) {
    const tool = { name: `echo_${number}`, description: "Gives its text back.", parameters, execute };
    api.registerTool(number % 2 ? () => tool : tool);
  }
}
