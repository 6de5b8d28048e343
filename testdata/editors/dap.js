// From a crash to its cause with Microsoft's client. Arguments: ttd, bugs/account.c built, its source, and the lines @crash and @overrun.
const assert = require("node:assert");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { DebugClient } = require("@vscode/debugadapter-testsupport");
const manifest = require("../../cmd/devtool/vscode/package.json").contributes.debuggers[0];

async function main(ttd, program, path, crash, overrun) {
  const adapter = spawn(ttd, manifest.runtimeArgs, { stdio: ["pipe", "pipe", "inherit"] });
  const ended = once(adapter, "exit");
  const client = new DebugClient("", "", manifest.type);
  client.defaultTimeout = 60000;
  client.connect(adapter.stdout, adapter.stdin);
  const stops = async (reason, line, ...requests) =>
    (await Promise.all([client.assertStoppedLocation(reason, { path, line: Number(line) }), ...requests]))[0].body.stackFrames;

  let frames = await stops("exception", crash, client.configurationSequence(), client.launch({ program }));
  const threadId = (await client.threadsRequest()).body.threads[0].id;
  const { scopes } = (await client.scopesRequest({ frameId: frames[0].id })).body;
  const { variables } = (await client.variablesRequest(scopes[0])).body;
  const { variablesReference } = variables.find((v) => v.name === "a");
  const { dataId } = (await client.dataBreakpointInfoRequest({ variablesReference, name: "balance" })).body;
  assert((await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] })).body.breakpoints[0].verified);

  await Promise.all([client.waitForEvent("stopped"), client.reverseContinueRequest({ threadId })]);
  frames = (await client.stackTraceRequest({ threadId })).body.stackFrames;
  assert.equal(frames.find((f) => f.name === "rename_account").line, Number(overrun));
  const frameId = frames.find((f) => f.name === "main").id;
  assert.equal((await client.evaluateRequest({ expression: "i", frameId })).body.result, "57");

  await client.setDataBreakpointsRequest({ breakpoints: [] });
  await client.setBreakpointsRequest({ source: { path }, breakpoints: [{ line: Number(overrun) }] });
  await stops("breakpoint", overrun, client.continueRequest({ threadId }));
  await stops("exception", crash, client.evaluateRequest({ expression: "goto failure", context: "repl" }));
  await assert.rejects(client.evaluateRequest({ expression: "nothing" }), /nothing/);
  await client.disconnectRequest();
  assert.deepEqual(await ended, [0, null]);
}

// The client leaves its timers running.
main(...process.argv.slice(2)).then(() => process.exit(0));
