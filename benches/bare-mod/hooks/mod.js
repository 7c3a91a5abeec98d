// The least that can wake a session: each write to the pipe ~/prompts becomes a prompt.

/** @import { EngineInterface, On } from 'claude-code' */

/** @param {EngineInterface} $ */
async function listen($) {
  for await (const { text } of $.process.spawn({ argv: ['sh', '-c', 'exec cat ~/prompts'] })) {
    await $.prompt.submit({ text, wait: false });
  }
}

/** @param {On} on */
export function register(on) {
  on('session.start', ($, event, next) => {
    listen($).catch((error) => $.ui.log(`${error}`));
    return next(event);
  });
}
