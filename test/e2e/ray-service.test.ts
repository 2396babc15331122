import { describe, expect, inject, test } from 'vitest';
import { pods } from '../../src/model/core-kinds.ts';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/resource.ts';
import { until } from '../support/cluster.ts';
import { serviceBed } from '../support/ray-service-bed.ts';
import { greeterExample, replaceInConfig, startClient, useRelease } from '../support/real-serve.ts';
import { launch } from '../support/sandbox-commands.ts';

/** A process of its own, so that it can be killed. */
function operatorProcess({ namespace }) {
  const flags = [
    `--kubeconfig=${inject('operatorKubeconfig')}`,
    `--watch-namespace=${namespace}`,
    '--controllers=ray',
  ];
  const quiet = ['--enable-leader-election=false', '--metrics-addr=0', '--health-probe-bind-address=0'];
  const start = () => launch(musterCommand('run', ...flags, ...quiet));
  let running = start();
  return {
    async killAndRestart() {
      expect(running.child.exitCode, running.output.stderr).toBeNull();
      running.child.kill('SIGKILL');
      await running.result;
      running = start();
    },
  };
}

/** Moves the replica to a worker, which is ready only once its proxy is. */
function serveFromWorker(spec) {
  const head = spec.rayClusterConfig.headGroupSpec;
  spec.rayClusterConfig.workerGroupSpecs = [{ groupName: 'serving', replicas: 1, ...structuredClone(head) }];
  head.rayStartParams['num-cpus'] = '0';
}

describe.runIf(inject('realPods'))('a RayService on real Ray Serve', () => {
  test('loses no request to edits, upgrades, a broken application or a killed operator', async () => {
    const { service, configMap } = greeterExample();
    const bed = await serviceBed('greeter', { operator: false });
    const operator = operatorProcess(bed);
    await bed.create(configMap);
    await bed.create(service);
    const first = await bed.untilPending();
    await bed.untilActive(first);
    const client = await startClient(bed, 'http://greeter-serve-svc:8000');
    const untilGone = (cluster) =>
      until(async () => (await bed.list(pods, `ray.io/cluster=${cluster}`)).length === 0);

    await client.untilAnswered('Hello from release one');
    await bed.edit(replaceInConfig('Hello', 'Hi'));
    await client.untilAnswered('Hi from release one');
    await bed.edit(replaceInConfig('import_path', 'import_road'));
    await bed.untilCondition('Stalled', {
      message: expect.stringContaining('applications[0].import_path: field required'),
    });
    await client.expectOnly('edits in place', ['Hello from release one', 'Hi from release one']);

    // A change of the environment makes Serve replace the replica.
    await bed.edit(
      replaceInConfig('import_road', 'runtime_env: { env_vars: { EDITED: "1" } }\n    import_path'),
    );
    await bed.edit(replaceInConfig('Hi', 'Hey'));
    await operator.killAndRestart();
    await client.untilAnswered('Hey from release one');
    await client.expectOnly('an edit that replaces the replica, operator killed', [
      'Hi from release one',
      'Hey from release one',
    ]);
    expect(await bed.clusters()).toEqual([first]);

    await bed.edit((spec) => {
      useRelease('two')(spec);
      replaceInConfig('greeter:app', 'missing:app')(spec);
    });
    const second = await bed.untilPending();
    await bed.untilCondition('Stalled', {
      reason: 'ApplicationFailed',
      message: expect.stringContaining("No module named 'missing'"),
    });
    await client.expectOnly('an upgrade to a broken application', ['Hey from release one']);

    await bed.edit(replaceInConfig('missing:app', 'greeter:app'));
    await bed.untilActive(second);
    await untilGone(first);
    await client.expectOnly('the corrected upgrade', ['Hey from release one', 'Hey from release two']);

    await bed.edit((spec) => {
      useRelease('three')(spec);
      serveFromWorker(spec);
    });
    const third = await bed.untilPending();
    await operator.killAndRestart();
    await until(
      async () => (await bed.get(rayClusters, third)).metadata.annotations['muster.dev/serve-config-sent'],
    );
    await operator.killAndRestart();
    await bed.untilActive(third);
    await operator.killAndRestart();
    await untilGone(second);
    await until(async () => (await bed.status()).numServeEndpoints === 2);
    await client.expectOnly('an upgrade, operator killed three times', [
      'Hey from release two',
      'Hey from release three',
    ]);
    expect(await bed.clusters()).toEqual([third]);
  });
});
