import { describe, expect, inject, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { musterCommand } from '../../src/sandbox/paths.ts';
import { rayClusters } from '../../src/workloads/ray/cluster/api/index.ts';
import { rayServices } from '../../src/workloads/ray/service/api.ts';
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
  test('is not Ready while an edit has left no replica, and is once it is undone', async () => {
    const { service, configMap } = greeterExample();
    configMap.data['greeter.py'] = configMap.data['greeter.py'].replace(
      '    def reconfigure',
      `    def __init__(self):
        if os.environ.get("TRUNCATED"):
            raise RuntimeError("weights file is truncated")

    def reconfigure`,
    );
    // The port is set in the config alone.
    const good = (service.spec.serveConfigV2 += 'http_options: { port: 9000 }\n');
    const bed = await serviceBed('greeter');
    const useApp = (text) => bed.edit((spec) => (spec.serveConfigV2 = good.replace('greeter:app', text)));
    const ask = () =>
      bed
        .kubectl(
          'get',
          '--request-timeout=5s',
          `--raw=/api/v1/namespaces/${bed.namespace}/services/greeter-serve-svc:9000/proxy/`,
        )
        .catch(() => 'no answer');
    const untilAnswered = () => until(async () => (await ask()) === 'Hello from release one');
    const untilStalled = (text) => bed.untilCondition('Stalled', { message: expect.stringContaining(text) });
    const state = async () => [await ask(), (await bed.status()).serviceStatus];
    await bed.create(configMap);
    await bed.create(service);
    await bed.untilCondition('Ready', { status: 'True' });
    await untilAnswered();

    await useApp('greeter-app');
    await untilStalled('applications[0].import_path: Value error');
    await useApp('missing:app');
    await untilStalled("No module named 'missing'");
    expect(await state()).toEqual(['Hello from release one', 'Running']);

    await useApp('greeter:app\n    runtime_env: { env_vars: { TRUNCATED: "1" } }');
    await untilStalled('weights file is truncated');
    await bed.untilCondition('Ready', { status: 'False', reason: 'NoServeReplicas' });
    expect(await state()).toEqual(['no answer', undefined]);

    await useApp('greeter:app');
    await bed.untilCondition('Ready', { status: 'True' });
    await untilAnswered();
    await bed.delete(rayServices, 'greeter');
  });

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
    await bed.edit(replaceInConfig('greeter:app', 'greeter-app'));
    await bed.untilCondition('Stalled', {
      message: expect.stringMatching(/applications\[0]\.import_path: .*invalid import path/),
    });
    await client.expectOnly('edits in place', ['Hello from release one', 'Hi from release one']);

    // A change of the environment makes Serve replace the replica.
    await bed.edit(
      replaceInConfig('greeter-app', 'greeter:app\n    runtime_env: { env_vars: { EDITED: "1" } }'),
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
