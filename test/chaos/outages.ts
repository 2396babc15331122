// Fault plans that stop a real process: the API server, or a `muster run` that leads.
import { inject } from 'vitest';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { faultProxy } from '../support/fault-proxy.ts';
import { launch } from '../support/sandbox-commands.ts';

/**
 * One restart for many runs. Each is held at the first write of its own stage. When all are there, the writes go on
 * and the API server is killed. Returns `stage => plan`, of which exactly `count` must be run at once.
 */
export function apiServerRestart(count) {
  let allAreThere;
  const killed = new Promise((resolve) => (allAreThere = resolve));
  const restarted = killed.then(async () => {
    const response = await fetch(inject('restartUrl'), { method: 'POST' });
    if (!response.ok) throw new Error(await response.text());
  });
  let awaited = count;

  return (stage) => {
    let hasArrived = false;
    const arrive = () => {
      if (!hasArrived && --awaited === 0) allAreThere();
      hasArrived = true;
    };
    let acted;
    const hasActed = new Promise((resolve) => (acted = resolve));
    return {
      name: `API server restart in stage ${stage}`,
      isDue: (_, index) => index === stage,
      // The scenario's own requests are not retried, so they must be over.
      afterAct: (run) => run.stage.index === stage && acted(),
      async onWrite(run, { ordinal, series }) {
        if (run.stage.index !== stage || series !== 'actions' || ordinal > 1) return;
        void run.meanwhile(restarted.then(() => run.strike('API server restart')));
        await hasActed.then(arrive);
        await killed;
      },
      // A run that fails early must not hold up the others.
      end: arrive,
    };
  };
}

export const asArguments = (flags) =>
  Object.entries(flags).map(
    ([name, value]) => `--${name.replaceAll(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}=${value}`,
  );

/**
 * The leader is told to retry its first pod in a second, and gets SIGSTOP while it waits. The standby takes over when
 * the Lease runs out, and finishes the stage. After SIGCONT the leader must exit without a write.
 */
export function pausedLeader() {
  let leader;
  let proxy;
  let isPaused = false;
  return {
    name: 'leader paused past its Lease',
    isDue: (_, index) => index === 0,
    async start(run) {
      proxy = await faultProxy();
      proxy.fault = ({ method, path }) => {
        if (isPaused || method !== 'POST' || !path.endsWith('/pods')) return undefined;
        isPaused = true;
        setTimeout(() => leader.child.kill('SIGSTOP'), 200);
        return { status: 429, headers: { 'retry-after': '5' } };
      };
      const election = { enableLeaderElection: true, leaderElectionNamespace: run.world.namespace };
      const noPorts = { metricsAddr: 0, healthProbeBindAddress: 0, webhookBindAddress: 0 };
      const flags = { ...run.flags, ...election, ...noPorts, kubeconfig: proxy.kubeconfig };
      leader = launch(musterCommand('run', ...asArguments(flags)));
      await run.until('the leader to start', () => leader.output.stdout.includes('"started"'));
      await run.startOperator({ flags: election });
    },
    async afterSettling(run) {
      if (run.stage.index > 0) return;
      const before = proxy.requests.length;
      leader.child.kill('SIGCONT');
      await run.until('the old leader to exit', () => leader.child.exitCode !== null);
      const { code, stderr } = await leader.result;
      if (code !== 1 || !stderr.includes('lost the Lease'))
        throw new Error(`it exited with ${code}: ${stderr}`);
      const write = proxy.requests
        .slice(before)
        .find(({ method, path }) => method !== 'GET' && !path.includes('/leases'));
      if (write) throw new Error(`the old leader sent ${write.method} ${write.path}`);
      run.strike('leader paused past its Lease');
      await run.settle();
    },
    end() {
      leader?.child.kill('SIGKILL');
      proxy?.close();
    },
  };
}
