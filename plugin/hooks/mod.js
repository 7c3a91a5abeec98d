// Carries out the orders of `yello hooks stream`, which holds this session's stream and makes every decision.
// Handle long-standing events only: one that the host does not know stops the whole module from loading.

/** @import { EngineInterface, On } from 'claude-code' */

/**
 * One line of the child's output.
 * @typedef {object} Order
 * @property {string} [note] For the model, labelled by the host as a plugin's note.
 * @property {string} [notice] Wakes the model. It stands in the user's place, so it never holds a peer's words.
 * @property {string} [log] For the user.
 * @property {string} [status] Pinned under the prompt; empty clears it.
 */

let childEnded = false;
let submitting = false;
let inTurn = false;
let promptedSinceLastTurn = false;

/** @param {EngineInterface} $ @param {unknown} problem */
function debug($, problem) {
  $.ui.log(`yello: ${problem}`, { to: 'debug' });
}

/** @param {EngineInterface} $ @param {string[]} words A `yello hooks` subcommand, for what fires no hook. */
async function report($, words) {
  await $.process.run(['yello', 'hooks', ...words]).catch((error) => debug($, error));
}

/**
 * Notes appended while a notice is pending enter with it; a second notice would only cost an empty turn.
 * @param {EngineInterface} $ @param {string} text
 */
async function wake($, text) {
  if (submitting) return;
  submitting = true;
  promptedSinceLastTurn ||= !inTurn;
  const { drop } = await $.prompt.submit({ text, wait: false }).finally(() => (submitting = false));
  // Only the wording tells a standing interrupt from another hook's refusal.
  if (drop?.includes('session was stopped')) await report($, ['interrupt']);
}

/** @param {EngineInterface} $ @param {Order} order */
async function obey($, { note, notice, log, status }) {
  if (note) await $.session.append({ message: { type: 'user', content: [{ type: 'text', text: note }] } });
  // Not awaited: a notice can wait a long time behind a tool or a dialog.
  if (notice) wake($, notice).catch((error) => debug($, error));
  // A moment later, since the redraw would hold up the request to the model.
  if (log) $.clock.after(250, () => $.ui.log(log));
  if (status !== undefined) $.ui.status(status || undefined);
}

/** @param {EngineInterface} $ */
async function listen($) {
  let partial = '';
  for await (const { stream, text } of $.process.spawn({ argv: ['yello', 'hooks', 'stream'] })) {
    if (stream === 'stderr') {
      debug($, text);
      continue;
    }
    const lines = (partial + text).split('\n');
    partial = lines.pop() ?? '';
    for (const line of lines) await obey($, JSON.parse(line)).catch((error) => debug($, error));
  }
}

/**
 * Tells a hook whether to count on this mod, so that it need neither wait for it nor ask for a Monitor.
 * @template T @param {T} input @returns {T}
 */
function marked(input) {
  return { ...input, yello_mod: !childEnded };
}

/** @param {On} on */
export function register(on) {
  on('session.start', ($, event, next) => {
    listen($)
      .catch((error) => debug($, error))
      .finally(() => (childEnded = true));
    return next(event);
  });
  on('classic.SessionStart', async ($, event, next) => {
    // The host gives hooks no `permission_mode` before the first prompt, and mail can come sooner.
    const mode = await $.state.get({ plugin: 'engine', key: 'mode' });
    return next(marked({ ...event, yello_mode: mode.value }));
  });
  on('classic.UserPromptSubmit', async ($, event, next) => {
    promptedSinceLastTurn = true;
    const verdict = await next(marked(event));
    // Our own hook has taken for the start of a turn what another has refused.
    if ((verdict.block !== undefined || verdict.preventContinuation) && !inTurn) await report($, ['turn-end']);
    return verdict;
  });
  on('turn.start', async ($, event, next) => {
    inTurn ||= !event.agentId;
    // A prompt that was queued ran its hook during the turn before.
    if (!promptedSinceLastTurn && !event.agentId) await report($, ['turn-start']);
    return next(event);
  });
  on('turn.complete', async ($, event, next) => {
    if (event.agentId) return next(event);
    promptedSinceLastTurn = false;
    inTurn = false;
    // A turn that ends at a refused dialog runs no Stop hook either. The next turn waits for this report.
    await report($, [event.reason === 'aborted' ? 'interrupt' : 'turn-end']);
    return next(event);
  });
  on('state.set', { plugin: 'engine', key: 'mode' }, async ($, event, next) => {
    await report($, ['mode', String(event.value)]);
    return next(event);
  });
}
