import { constants } from 'node:os';
import { SECOND } from '../lib/time.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Not a failure to report: the user asked for it, or stopped reading. */
export class Interruption extends Error {
  readonly exitCode: number;

  constructor(signal: keyof typeof constants.signals) {
    super(`interrupted by ${signal}`);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** From now on, Ctrl-C or a closed output aborts the returned signal, so that there is time to clean up. */
export function catchInterruptions(say: (line: string) => void): AbortSignal {
  const controller = new AbortController();
  let firstAt = Infinity;
  for (const name of SIGNALS) {
    process.on(name, () => {
      const interruption = new Interruption(name);
      // One Ctrl-C can arrive twice: from the terminal, and passed on by npx.
      if (name === 'SIGINT' && performance.now() - firstAt > SECOND) process.exit(interruption.exitCode);
      if (controller.signal.aborted) return;
      firstAt = performance.now();
      say('Interrupted. A second Ctrl-C quits without waiting for the clean-up.');
      controller.abort(interruption);
    });
  }
  for (const stream of [process.stdout, process.stderr]) {
    stream.removeAllListeners('error').on('error', () => controller.abort(new Interruption('SIGPIPE')));
  }
  return controller.signal;
}
