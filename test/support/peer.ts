// Another project's real program, built by hand, running beside the sandbox for one test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, inject, onTestFinished } from 'vitest';
import { nodes } from '../../src/api/core-kinds.ts';
import { connect } from '../../src/kube/client.ts';
import { simulatedNode } from '../../src/sandbox/node/simulated-node.ts';

/** A `describe` that skips, and says so, unless every variable is set. */
export function describeWithPeer(what, ...variables) {
  const missing = variables.filter((name) => !process.env[name]);
  if (missing.length > 0) console.warn(`Skipping tests against ${what}: set ${missing.join(' and ')}.`);
  return describe.runIf(missing.length === 0);
}

/** A client that is closed when the test ends, after all clean-up that is registered later. */
export function clientForTest() {
  const client = connect({ kubeconfig: inject('kubeconfig') });
  onTestFinished(() => client.close());
  return client;
}

/** Runs a program in the sandbox's network until the test ends, or the result is called. If the test fails, the end of its log is printed. */
export function runPeer(command, env = {}) {
  const [program, ...args] = [...inject('inNetwork'), ...command];
  const child = spawn(program, args, {
    detached: true,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  let log = '';
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk) => (log = (log + chunk).slice(-6000)));
  const stop = async (signal = 'SIGTERM') => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-Number(child.pid), signal);
    await closed;
  };
  onTestFinished(async ({ task }) => {
    await stop('SIGKILL');
    if (task.result?.state === 'fail') console.error(`--- ${command[0]}\n${log}`);
  });
  return stop;
}

/** Simulated nodes for the current test. Only they have GPUs, so they are all the room there is for a pod that asks for one. */
export async function useGpuNodes(count, gpusEach, labels = {}, prefix = 'gpu') {
  const client = clientForTest();
  for (let index = 1; index <= count; index++) {
    const capacity = { 'nvidia.com/gpu': String(gpusEach) };
    const { metadata } = await client.create(
      nodes,
      simulatedNode(`${prefix}-${index}`, { capacity, labels }),
    );
    onTestFinished(() => client.delete(nodes, metadata));
  }
}
