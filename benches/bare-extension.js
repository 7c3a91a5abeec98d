// For pi: starts a turn with each line of the named pipe `~/prompts`, and does nothing else.

import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { homedir } from 'node:os';
import { createInterface } from 'node:readline';

/** @param {import('@earendil-works/pi-coding-agent').ExtensionAPI} pi */
export default function bare(pi) {
  pi.on('session_start', () => {
    const fd = openSync(`${homedir()}/prompts`, constants.O_RDONLY | constants.O_NONBLOCK);
    createInterface({ input: new Socket({ fd, writable: false }) }).on('line', (content) => {
      pi.sendMessage({ customType: 'bare', content, display: false }, { deliverAs: 'steer', triggerTurn: true });
    });
  });
}
