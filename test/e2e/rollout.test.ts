// Bad releases on real pods, undone with the built command and only the edit role.
import { describe, expect, inject, test } from 'vitest';
import { pods } from '../../src/api/core-kinds.ts';
import { rayServices } from '../../src/workloads/ray/service/api.ts';
import { until } from '../support/cluster.ts';
import { servingBed } from '../support/model-serving-bed.ts';
import { role, uidsOf } from '../support/model-serving.ts';
import { RAY_IMAGE } from '../support/ray-image.ts';
import { serviceBed } from '../support/ray-service-bed.ts';
import { greeterExample, replaceInConfig } from '../support/real-serve.ts';
import { userWith } from '../support/user-roles.ts';

const ended = (code, pattern) => ({ code, stdout: expect.stringMatching(pattern) });

describe.runIf(inject('realPods'))('muster rollout', () => {
  test('undoes a bad release of a ModelServing, and restarts only the group that had it', async () => {
    const bed = await servingBed();
    const podSpec = { terminationGracePeriodSeconds: 1 };
    const roles = (script) => [
      role('decode', {
        image: RAY_IMAGE,
        workers: 0,
        podSpec,
        container: { command: ['sh', '-c', script], readinessProbe },
      }),
    ];
    const readinessProbe = {
      exec: { command: ['test', '-e', '/tmp/loaded'] },
      periodSeconds: 1,
      timeoutSeconds: 5,
    };
    await bed.serve({ replicas: 2, roles: roles('touch /tmp/loaded; sleep 1000') });
    const editor = await userWith(bed, 'edit');
    const rollout = (verb, ...flags) => editor.run('rollout', verb, 'modelserving/llm', ...flags);
    expect(await rollout('status')).toMatchObject(ended(0, /revision 1 is complete/));
    const before = uidsOf(await bed.list(pods));

    await bed.edit({ template: { roles: roles('exit 3') } });
    expect(await rollout('status', '--stuck-for=0s')).toMatchObject(
      ended(1, /revision 2 is stuck: .*code 3/),
    );
    expect(await rollout('undo')).toMatchObject(ended(0, /From revision 2 back to 1[^]*1 untouched/));
    expect(await rollout('status')).toMatchObject(ended(0, /revision 3 is complete: 2 of 2/));
    expect(uidsOf(await bed.list(pods))['llm-0-decode-0-0']).toBe(before['llm-0-decode-0-0']);
  });

  test('undoes a bad release of a Serve application, and on request the operator does', async () => {
    const { service, configMap } = greeterExample();
    configMap.data['greeter.py'] = configMap.data['greeter.py'].replace(
      '    def reconfigure',
      '    def __init__(self):\n        assert not os.environ.get("BAD"), "weights file is truncated"\n\n$&',
    );
    const bed = await serviceBed('greeter');
    await bed.create(configMap);
    await bed.create(service);
    const editor = await userWith(bed, 'edit');
    const rollout = (verb, ...flags) => editor.run('rollout', verb, 'rayservice/greeter', ...flags);
    const path = `/api/v1/namespaces/${bed.namespace}/services/greeter-serve-svc:8000/proxy/`;
    const ask = () => bed.kubectl('get', '--request-timeout=5s', `--raw=${path}`).catch(() => 'no answer');
    const releaseBad = () =>
      bed.edit(replaceInConfig('greeter:app', 'greeter:app\n    runtime_env: { env_vars: { BAD: "1" } }'));
    expect(await rollout('status')).toMatchObject(ended(0, /revision 1 is complete/));

    await releaseBad();
    expect(await rollout('status', '--stuck-for=0s')).toMatchObject(
      ended(1, /revision 2 is stuck: .*truncated/),
    );
    expect(await ask()).toBe('no answer');
    expect(await rollout('undo')).toMatchObject(ended(0, /request +deploy the Serve applications/));
    expect(await rollout('status')).toMatchObject(ended(0, /revision 3 is complete/));
    await until(async () => (await ask()) === 'Hello from release one');

    await bed.patch(rayServices, 'greeter', {
      metadata: { annotations: { 'muster.dev/auto-rollback': 'true' } },
    });
    await releaseBad();
    expect(await rollout('status')).toMatchObject(
      ended(1, /revision 4 was rolled back: .*revision 3.*truncated/),
    );
    await until(async () => (await ask()) === 'Hello from release one');
    await until(async () => (await bed.events('greeter')).some(({ reason }) => reason === 'RolledBack'));
    expect(await bed.clusters()).toHaveLength(1);
  });
});
