// Passes lines of JSON between pi and `yello hooks pi`, which makes every decision (src/hosts/pi/wire.rs).
// An exception that escapes from a callback ends pi, so each one here is caught.

/** @import { ExtensionAPI, ExtensionContext } from '@earendil-works/pi-coding-agent' */
/**
 * @typedef {object} Order
 * @property {{ name: string, description: string, inputSchema: object }[]} [tools]
 * @property {{ id: number, text: string, failed: boolean }} [answer]
 * @property {{ text: string, batch: string | null, wakes: boolean }} [message]
 * @property {[string, 'info' | 'warning']} [notify]
 * @property {[string, string]} [status]
 * @property {string} [name]
 * @property {string} [greeting]
 */

import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

/** The longest that pi waits for the connector to start or to end, in milliseconds. */
const PATIENCE = 5000;
const DOWN = 'Yello is not connected; run /yello-reconnect, or `yello doctor` in a shell.';

/** @param {ExtensionAPI} pi */
export default function yello(pi) {
  /** @type {{ child: import('node:child_process').ChildProcessWithoutNullStreams, closed: Promise<unknown> } | undefined} */
  let link;
  /** @type {Map<number, (answer: { text: string, failed: boolean }) => void>} */
  const calls = new Map();
  let [lastCall, greeting, running, asking] = [0, '', false, false];

  /** @type {(event: string, fields?: object) => void} */
  const tell = (event, fields) => void link?.child.stdin.write(`${JSON.stringify({ event, ...fields })}\n`);
  /** @param {Promise<unknown>} promise */
  const patiently = (promise) => Promise.race([promise, sleep(PATIENCE, undefined, { ref: false })]);

  /** @type {(ctx: ExtensionContext, text: string) => void} */
  function warn(ctx, text) {
    try {
      ctx.ui.notify(text, 'warning');
    } catch {
      // The session has been replaced, and its context with it.
    }
  }

  /** @type {(tool: string, input: unknown, signal?: AbortSignal) => Promise<string>} */
  async function call(tool, input, signal) {
    signal?.throwIfAborted();
    if (!link) throw new Error(DOWN);
    const id = ++lastCall;
    const cancel = () => tell('cancel', { id });
    signal?.addEventListener('abort', cancel);
    tell('call', { id, tool, arguments: JSON.stringify(input) });
    const { text, failed } = await new Promise((resolve) => calls.set(id, resolve));
    calls.delete(id);
    signal?.removeEventListener('abort', cancel);
    if (failed) throw new Error(text);
    return text;
  }

  /** @type {(order: Order, ctx: ExtensionContext) => Promise<void>} */
  async function obey({ tools, answer, message, notify, status, name }, ctx) {
    for (const { name, description, inputSchema } of tools ?? []) {
      pi.registerTool({
        name,
        label: name,
        description,
        parameters: inputSchema,
        execute: async (_id, input, signal) => ({
          content: [{ type: 'text', text: await call(name, input, signal) }],
          details: {},
        }),
      });
    }
    if (answer) calls.get(answer.id)?.(answer);
    if (status) ctx.ui.setStatus(status[0], status[1] || undefined);
    if (name) pi.setSessionName(name);
    if (message) {
      const own = link;
      // pi would start a turn beside a compaction, a branch summary or a dialog. Not all of them report their end.
      while (link === own && !running && (asking || !ctx.isIdle())) await sleep(50);
      if (link !== own) return;
      const { text: content, batch, wakes } = message;
      pi.sendMessage(
        { customType: 'yello', content, display: false, details: { batch } },
        { deliverAs: 'steer', triggerTurn: wakes || undefined },
      );
      tell('taken', { batch });
    }
    if (notify) ctx.ui.notify(...notify);
  }

  /** @type {(ctx: ExtensionContext, flags: string[]) => Promise<void>} */
  async function connect(ctx, flags) {
    await disconnect();
    const session = ['--context', ctx.sessionManager.getSessionId(), ...(ctx.hasUI ? [] : ['--one-shot'])];
    const child = spawn('yello', ['hooks', 'pi', ...session, ...flags], { cwd: ctx.cwd });
    let complaint = '';
    child.on('error', (error) => (complaint = error.message));
    child.stderr.on('data', (text) => (complaint += text));
    child.stdin.on('error', () => {});
    const closed = new Promise((resolve) => child.on('close', resolve)).then(() => {
      for (const answer of calls.values()) answer({ text: DOWN, failed: true });
      if (link?.child !== child) return;
      link = undefined;
      warn(ctx, `${DOWN} ${complaint}`.trim());
    });
    link = { child, closed };
    const greeted = new Promise((resolve) => {
      createInterface({ input: child.stdout }).on('line', async (line) => {
        if (link?.child !== child) return;
        try {
          /** @type {Order} */
          const order = JSON.parse(line);
          greeting = order.greeting ?? greeting;
          if (order.greeting) resolve(undefined);
          await obey(order, ctx);
        } catch (error) {
          tell('refused');
          warn(ctx, `Yello: pi refused a delivery (${error}). Mail is kept; run /reload.`);
        }
      });
    });
    tell('named', { name: pi.getSessionName() });
    if (running) tell('began');
    await patiently(Promise.race([greeted, closed]));
  }

  // Waits for the end, so that the next session finds this one's agent free.
  async function disconnect() {
    if (!link) return;
    const { child, closed } = link;
    link = undefined;
    child.stdin.end();
    await patiently(closed);
    child.kill('SIGKILL');
  }

  pi.on('session_start', ({ reason }, ctx) => connect(ctx, reason === 'reload' ? ['--reload'] : []));
  pi.on('session_shutdown', disconnect);
  pi.on('session_info_changed', ({ name }) => tell('named', { name }));
  pi.on('input', ({ source }) => tell('input', { typed: source !== 'extension' }));
  pi.on('ui_prompt_start', ({ kind }) => {
    asking = kind !== 'custom';
  });
  pi.on('ui_prompt_end', () => {
    asking = false;
  });
  pi.on('before_agent_start', ({ systemPromptOptions }) => {
    if (greeting) systemPromptOptions.sections.yello = greeting;
  });
  pi.on('agent_start', () => {
    running = true;
    tell('began');
  });
  pi.on('message_end', ({ message }) => {
    if (message.role === 'assistant') tell('answered', { failed: message.stopReason === 'error' });
    if (message.role === 'custom' && message.customType === 'yello') tell('entered', Object(message.details));
  });
  pi.on('agent_settled', ({ aborted }) => {
    running = false;
    tell('settled', { aborted });
  });
  pi.registerCommand('yello-reconnect', {
    description: "Restart Yello's connector",
    handler: (_arguments, ctx) => connect(ctx, []),
  });
}
