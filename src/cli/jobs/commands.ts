// logs, wait, rerun, suspend, resume and dashboard.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { compare } from '../../inspect/diff/apply.ts';
import { diffLines } from '../../inspect/diff/print.ts';
import { clusterClock } from '../../inspect/live/operator-lease.ts';
import { printYaml } from '../../inspect/terminal/escape.ts';
import { SECOND } from '../../lib/time.ts';
import { UserError } from '../../lib/user-error.ts';
import { openDashboard } from '../../manage/dashboard.ts';
import { applyEdit, editFor } from '../../manage/edits.ts';
import { readLogs } from '../../manage/logs/read.ts';
import { isJob } from '../../manage/logs/sources.ts';
import { referenceTo } from '../../manage/names.ts';
import type { Progress } from '../../manage/wait.ts';
import { paint, printLines } from '../commands/setup.ts';
import { EXIT } from './exit-codes.ts';
import { attach, conclude, follow } from './follow.ts';
import { lasting, Screen } from './screen.ts';
import { commandsFor, interruption, type JobFlags, withWorkload } from './session.ts';

const MAX_FORECAST_PODS = 10_000;
/** Node's timers hold 32 bits of milliseconds. */
const LONGEST_TIMER = 2 ** 31 - 1;

export function logs(words: string[], flags: JobFlags): Promise<void> {
  const screen = new Screen();
  return withWorkload(words, flags, (snapshot, workload) =>
    readLogs(snapshot, workload, flags, (entries) => screen.print(entries, flags.timestamps)),
  );
}

export function wait(words: string[], flags: JobFlags): Promise<void> {
  return withWorkload(words, flags, async (snapshot, workload) => {
    const it = referenceTo(workload);
    const state = flags.for?.replace(/^./, (first) => first.toUpperCase());
    if (workload.kind === 'RayCronJob' && state !== 'Suspended')
      throw new UserError(
        `${it} is a schedule, which never ends; wait for one of its jobs, which muster status rayjob lists`,
      );
    if (state === 'Suspended' && !/^(Ray|MPI)/.test(workload.kind))
      throw new UserError(`a ${workload.kind} has no state Suspended`);
    const limit = flags.timeout === undefined ? undefined : Math.min(flags.timeout * SECOND, LONGEST_TIMER);
    const expiry = new AbortController();
    if (limit !== undefined) setTimeout(() => expiry.abort(), limit).unref();
    const interrupted = interruption();
    let last: Progress | undefined;
    const ending = await follow(workload, {
      snapshot,
      screen: new Screen(),
      flags,
      // What does not end is running when it is ready.
      state: state === 'Running' && !isJob(workload) ? undefined : state,
      signal: AbortSignal.any([interrupted, expiry.signal]),
      progress: (progress) => (last = progress),
    });
    if (ending) return printLines([paint(undefined, conclude(ending, state))]);
    if (interrupted.aborted) return;
    const why = last?.cause ? `: ${last.cause.message}` : '.';
    printLines([
      paint(undefined, `${it} is still ${last?.state ?? 'under way'} after ${lasting(limit ?? 0)}${why}`),
    ]);
    process.exitCode = EXIT.timedOut;
  });
}

export function rerun(words: string[], flags: JobFlags): Promise<void> {
  return withWorkload(words, flags, async (snapshot, workload) => {
    const edit = editFor('rerun', workload, snapshot.planners, flags);
    if (flags.dryRun) return printYaml([edit.manifest]);
    const [screen, signal] = [new Screen(), interruption()];
    const job = await applyEdit(snapshot, edit);
    screen.say(`Submitted ${referenceTo(job)}, with the spec of ${referenceTo(workload)}.`, 'bold');
    await attach(job, { snapshot, screen, flags, signal }, flags.detach);
  });
}

function setSuspended(verb: 'suspend' | 'resume', words: string[], flags: JobFlags): Promise<void> {
  return withWorkload(words, flags, async (snapshot, workload) => {
    const [it, command] = [referenceTo(workload), commandsFor(workload, flags)];
    const edit = editFor(verb, workload, snapshot.planners);
    if (!edit.isNeeded)
      return printLines([`${it} is ${verb === 'suspend' ? 'suspended already' : 'not suspended'}.`]);
    if (flags.dryRun) {
      const now = await clusterClock(snapshot.client);
      const impact = await compare(edit.manifest, snapshot, {
        maxPods: MAX_FORECAST_PODS,
        now: now(),
        related: [],
      });
      return printLines(diffLines(impact, paint));
    }
    await applyEdit(snapshot, edit);
    printLines([`${verb === 'suspend' ? 'Suspended' : 'Resumed'} ${it}. ${edit.effect}`]);
    if (verb === 'suspend') console.error(`  To start it again: ${command('muster resume')}`);
    else if (isJob(workload)) console.error(`  Its output: ${command('muster logs', '-f')}`);
  });
}

export const suspend = (words: string[], flags: JobFlags) => setSuspended('suspend', words, flags);
export const resume = (words: string[], flags: JobFlags) => setSuspended('resume', words, flags);

/** The address is printed too, so a machine without a browser is no failure. */
function openInBrowser(url: string): void {
  const { platform, env } = process;
  if (platform === 'linux' && !env.DISPLAY && !env.WAYLAND_DISPLAY) return;
  const opener = platform === 'darwin' ? 'open' : platform === 'win32' ? 'explorer.exe' : 'xdg-open';
  spawn(opener, [url], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

export function dashboard(words: string[], flags: JobFlags): Promise<void> {
  return withWorkload(words, flags, async (snapshot, workload) => {
    const [screen, signal] = [new Screen(), interruption()];
    let told = '';
    const waiting = (why: string) => why !== told && screen.say(`${(told = why)}.`, 'dim');
    const served = await openDashboard(snapshot, workload, { port: flags.port, signal, waiting }).catch(
      (error: unknown) => {
        if (!signal.aborted) throw error;
      },
    );
    if (!served) return;
    screen.say(`The dashboard of ${referenceTo(workload)} is at this address, until Ctrl-C:`);
    printLines([served.url]);
    if (flags.open && process.stdout.isTTY) openInBrowser(served.url);
    if (!signal.aborted) await once(signal, 'abort');
    await served.close();
    process.exitCode = 0;
  });
}
