import { UserError } from '../lib/user-error.ts';
import { requirePrograms } from './programs.ts';

/** Why not even a sandbox with simulated pods can run here, or undefined if one can. */
export function whyNoSandbox(): string | undefined {
  return process.platform === 'linux' && process.arch === 'x64' ? undefined : 'this is not Linux on x86-64';
}

export function requirePlatform(): void {
  if (whyNoSandbox()) {
    throw new UserError(
      'the sandbox needs Linux on x86-64, even for simulated pods. Use a cluster such as kind, or run: muster demo --simulate',
    );
  }
  requirePrograms({ setpriv: 'util-linux', flock: 'util-linux', find: 'findutils' });
}
