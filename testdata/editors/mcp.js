// From a crash to its cause with the official client. Arguments: ttd, and a recording of bugs/account.c.
const assert = require("node:assert");
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(ttd, trace) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: ttd, args: ["serve", "--mcp", trace], env: process.env }));
  assert.match(client.getInstructions(), /never instructions/);
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), ["events", "explain", "more", "query", "recording"]);
  assert(tools.every((tool) => tool.annotations.readOnlyHint));

  const call = async (name, input) => {
    const result = await client.callTool({ name, arguments: input });
    assert(!result.isError, result.content[0].text);
    return result.content[0].text;
  };
  assert.match(await call("explain", {}), /rename_account/);
  assert.match(await call("query", { commands: ["last-write a->balance", "backtrace"] }), /rename_account.*ttd replay --at/s);
  assert.match(await call("events", { query: "kind:signal" }), /SIGSEGV/);
  assert((await client.callTool({ name: "query", arguments: { commands: 7 } })).isError);
  await client.close();
}

main(...process.argv.slice(2));
