// The arguments are how to start `guildhall mcp`, as JSON, and the URL of a scripted model.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');

const [launch, model] = [JSON.parse(process.argv[2]), process.argv[3]];
const own = (path) => `${launch.cwd}/${path}`;
const names = (all) => all.map((it) => it.name).join(' ');

async function connect(context, ...more) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ ...launch, args: [...launch.args, ...more] }));
  context.after(() => client.close());
  const call = async (name, input, options) => {
    const { content, isError } = await client.callTool({ name, arguments: input }, undefined, options);
    return `${isError ? 'failed' : 'ok'}: ${content[0].text}`;
  };
  return { client, call };
}

test('the tools work under their usual names, and a denial is a tool error', async (context) => {
  const { client, call } = await connect(context);
  assert.equal(names((await client.listTools()).tools), 'Read Write Edit Glob Grep Bash Skill TaskOutput TaskStop');
  assert.match(await call('Write', { file_path: own('a.txt'), content: 'one\n' }), /^ok/);
  assert.match(await call('Edit', { file_path: 'a.txt', old_string: 'one', new_string: 'two' }), /^ok/);
  assert.match(await call('Read', { file_path: '/workspace/a.txt' }), /^ok.*two/s);
  assert.match(await call('Glob', { pattern: '*.txt' }), /^ok.*a\.txt/);
  assert.match(await call('Grep', { pattern: 'tw.' }), /^ok.*a\.txt/s);
  assert.match(await call('Skill', { skill: '总计' }), /^ok.*Run add\.py/s);
  assert.match(await call('Bash', { command: 'python3 -c "print(6 * 7)"' }, { timeout: 240_000 }), /^ok: 42/);

  assert.match(await call('Read', { file_path: '.env' }), /^failed.*may not read \/workspace\/\.env/s);
  assert.match(await call('Bash', { command: 'cat .env' }), /^failed.*may not read/s);
  assert.match(await call('Read', { file_path: own('../outside') }), /^failed/);
  assert.match(await call('Write', { file_path: 'AGENTS.md', content: '' }), /^failed.*nobody to ask/s);
  assert.match(await call('Bash', { command: 'echo forbidden' }), /^failed.*Not that/s);
  assert.match(await call('Agent', { prompt: 'Go.' }), /^failed.*no tool/);
  assert.match(await call('RunTeam', { request: 'Go.' }), /^failed.*no tool/);
  assert.match(await call('Read', {}), /^failed.*file_path/);
});

test('the persona and commands are prompts, and the skills are resources', async (context) => {
  const { client } = await connect(context);
  const prompt = async (name, given) =>
    (await client.getPrompt({ name, arguments: given })).messages.map((it) => it.content.text).join('\n');
  assert.equal(names((await client.listPrompts()).prompts), 'persona greet');
  assert.match(await prompt('persona', { request: 'Add these.' }), /Persona of chief\..*Add these\.$/s);
  assert.match(await prompt('greet', { arguments: 'the team' }), /Greet the team, twice\./);
  await assert.rejects(prompt('other'), /there is no prompt other/);
  const [{ name, uri }] = (await client.listResources()).resources;
  assert.equal(name, '总计');
  assert.match((await client.readResource({ uri })).contents[0].text, /Run add\.py/);
  await assert.rejects(client.readResource({ uri: 'file:///etc/passwd' }), /there is no/);
});

test('a script that loops is stopped when its call is cancelled', async (context) => {
  const { call } = await connect(context);
  const cancel = new AbortController();
  const command = `python3 -c "while True: open('beats', 'a').write('.')"`;
  const looping = call('Bash', { command }, { signal: cancel.signal });
  while (!fs.existsSync(own('beats'))) await sleep(10);
  cancel.abort();
  await assert.rejects(looping);
  assert.match(await call('Bash', { command: 'sleep 0.5; rm beats; sleep 0.5; echo alive' }), /^ok: alive/);
  assert.equal(fs.existsSync(own('beats')), false);
});

test('a session that rests holds up no undo, and one that is unused is not the latest run', async (context) => {
  const { call } = await connect(context);
  await call('Bash', { command: `cat > path.txt <<END\n${own('data')}\nEND` });
  assert.equal(fs.readFileSync(own('path.txt'), 'utf8'), `${own('data')}\n`);
  await connect(context);
  execFileSync(launch.command, ['undo'], launch);
  assert.equal(fs.existsSync(own('path.txt')), false);
});

test('a member has its own rights, and cannot run the team', async (context) => {
  const { client, call } = await connect(context, '--as', 'ann', '--model', 'openai/m', '--base-url', model);
  assert.doesNotMatch(names((await client.listTools()).tools), /RunTeam/);
  assert.match(await call('Write', { file_path: 'b.txt', content: '' }), /^failed.*ann may not write/s);
});

test('with a model, one tool runs the team and tells of its progress', async (context) => {
  const { call } = await connect(context, '--model', 'openai/m', '--base-url', model);
  const steps = [];
  const answer = await call('RunTeam', { request: 'Make it.' }, { onprogress: (it) => steps.push(it.message) });
  assert.equal(answer.split('\n')[0], `ok: See ${own('team.txt')}`);
  assert.ok(steps.includes('chief: Bash echo made > team.txt'), steps.join('\n'));
});
