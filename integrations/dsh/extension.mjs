// Gives Yello the two things that DSH's own API does not: the login URL and the list of workspaces.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';

/**
 * The part of DSH's context that is used here.
 * @typedef {object} Context
 * @property {(start: () => () => void) => void} effect
 * @property {{ port: number }} webServer
 * @property {{ authenticatedUrl(url: string): string, fetch: { register(route: object): () => void } }} connection
 * @property {{ list(): { id: string, title: string, path: string, sessionIds: string[] }[] }} workspaceRegistry
 */

export const name = 'yello';
export const inject = ['connection', 'webServer', 'workspaceRegistry'];

/**
 * @param {Context} ctx
 * @param {{ directory: string }} config Where Yello looks for the login URL.
 */
export function apply(ctx, { directory }) {
  const workspaces = () =>
    ctx.workspaceRegistry
      .list()
      .map(({ id, title, path, sessionIds }) => ({ id, name: title, cwd: path, conversations: sessionIds.length }));
  // DSH checks the login on this route as on its own, whose form of answer it shares.
  ctx.effect(() =>
    ctx.connection.fetch.register({
      path: '/api/yello/workspaces',
      methods: ['POST'],
      requestBody: 'buffered',
      fetch: async () => Response.json({ result: { ok: true, value: workspaces() } }),
    }),
  );

  const url = ctx.connection.authenticatedUrl(`http://127.0.0.1:${ctx.webServer.port}/`);
  const unfinished = `${directory}/login.${process.pid}`;
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  // Yello sends the login to the port only while this process is there to hold it.
  for (const [file, text] of Object.entries({ 'login-pid': String(process.pid), 'login-url': url })) {
    writeFileSync(unfinished, text, { mode: 0o600 });
    renameSync(unfinished, `${directory}/${file}`);
  }
}
