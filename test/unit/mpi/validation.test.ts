import { describe, expect, test } from 'vitest';
import { simulateMpi } from '../../support/mpi-simulation.ts';
import { edited, mpiJob, VERSIONS } from '../../support/mpi.ts';

const ROLES = 'spec.mpiReplicaSpecs';
const roles = (mpiReplicaSpecs) => ({ mpiReplicaSpecs });
const containers = (list) => ({ template: { spec: { containers: list } } });

const FOR_BOTH = [
  [ROLES, roles(null)],
  [`${ROLES}.Launcher`, roles({ Launcher: null })],
  [`${ROLES}.Launcher.replicas`, roles({ Launcher: { replicas: 2 } })],
  [`${ROLES}.Launcher.template.spec.containers`, roles({ Launcher: { template: null } })],
  [`${ROLES}.Worker.template.spec.containers`, roles({ Worker: containers([]) })],
  [`${ROLES}.Worker.template.spec.containers[0].name`, roles({ Worker: containers([{ image: 'mpi' }]) })],
  [`${ROLES}.Worker.replicas`, roles({ Worker: { replicas: -1 } })],
  [`${ROLES}.Worker.replicas`, roles({ Worker: { replicas: 2 ** 31 - 1 } })],
  [`${ROLES}.Worker.replicas`, roles({ Worker: { replicas: 'two' } })],
  [`${ROLES}.Worker.restartPolicy`, roles({ Worker: { restartPolicy: 'Sometimes' } })],
  ['spec.slotsPerWorker', { slotsPerWorker: -1 }],
  ['spec.runPolicy.cleanPodPolicy', { runPolicy: { cleanPodPolicy: 'running' } }],
  ['spec.runPolicy.managedBy', { runPolicy: { managedBy: 'kubeflow.org/mpi-operater' } }],
  ...['backoffLimit', 'activeDeadlineSeconds', 'ttlSecondsAfterFinished'].map((key) => [
    `spec.runPolicy.${key}`,
    { runPolicy: { [key]: -1 } },
  ]),
  ['spec.runPolicy.schedulingPolicy.minAvailable', { runPolicy: { schedulingPolicy: { minAvailable: -1 } } }],
  [
    'spec.runPolicy.schedulingPolicy.minResources.cpu',
    { runPolicy: { schedulingPolicy: { minResources: { cpu: '-1' } } } },
  ],
];

const BY_VERSION = {
  v1: [
    [`${ROLES}.worker`, roles({ worker: {} })],
    [`${ROLES}.Worker.template.spec.containers[0].image`, roles({ Worker: containers([{ name: 'mpi' }]) })],
    ['spec.mainContainer', { mainContainer: 'x; reboot' }],
    ['spec.cleanPodPolicy', { cleanPodPolicy: 'Some' }],
  ],
  v2beta1: [
    [`${ROLES}.Worker.replicas`, roles({ Worker: { replicas: 0 } })],
    [`${ROLES}.Worker.restartPolicy`, roles({ Worker: { restartPolicy: 'ExitCode' } })],
    ['spec.mpiImplementation', { mpiImplementation: 'LAM' }],
  ],
};

describe.for(VERSIONS)('an invalid %s job', (version) => {
  function expectRefused(manifest, field) {
    const world = simulateMpi(manifest);
    expect(world.cause.problems.map((problem) => problem.field)).toEqual([field]);
    expect(world.controller.summarize(world.job).invalid).toBe(true);
    expect(world.job.status.conditions).toMatchObject([
      {
        type: 'Stalled',
        reason: version === 'v1' ? 'MPIJobFailedValidation' : 'ValidationError',
        message: expect.stringContaining(field),
      },
    ]);
    expect(world.children).toEqual([]);
  }

  test.for([...FOR_BOTH, ...BY_VERSION[version]])(
    'has a condition naming %s, and no children',
    ([field, spec]) => {
      expectRefused(edited(mpiJob(version), spec), field);
    },
  );

  test.for(version === 'v1' ? ['x'.repeat(64)] : ['x'.repeat(55), '1st', 'a.b'])(
    'may be so by its name, %s',
    (name) => {
      expectRefused(mpiJob(version, { name }), 'metadata.name');
    },
  );

  test('may be so by an annotation, or by having no spec', () => {
    const annotations = { 'muster.dev/wait-for-workers': 'no' };
    expectRefused(
      mpiJob(version, { metadata: { annotations } }),
      'metadata.annotations.muster.dev/wait-for-workers',
    );
    expectRefused({ ...mpiJob(version), spec: undefined }, 'spec');
  });

  test('can still be suspended, and resumes once it is corrected', () => {
    const world = simulateMpi(mpiJob(version));
    world.edit({ ...roles({ Worker: containers([]) }), runPolicy: { suspend: true } });
    expect(world.podNames).toEqual([]);
    expect(world.states).toEqual(['Stalled', 'Created', 'Running=False', 'Suspended']);
    world.edit({ ...mpiJob(version).spec, runPolicy: { suspend: false } });
    expect(world.states.at(-1)).toBe('Running');
  });

  test('keeps what already runs, and its result, until it is corrected', () => {
    const world = simulateMpi(mpiJob(version));
    world.edit({ slotsPerWorker: -1 });
    world.finish();
    expect([world.states[0], world.podNames.length]).toEqual(['Stalled', 3]);
    world.edit({ slotsPerWorker: 1 });
    expect(world.states).toEqual(['Created', 'Running=False', 'Succeeded']);
  });
});

describe('a field without effect', () => {
  test.for([
    ['v1', { mpiImplementation: 'Intel' }, 'FieldIgnored', 'spec.mpiImplementation'],
    ['v2beta1', { mainContainer: 'worker' }, 'FieldIgnored', 'spec.mainContainer'],
    ['v2beta1', roles({ Chief: {} }), 'FieldIgnored', `${ROLES}.Chief`],
    ['v1', { runPolicy: { schedulingPolicy: { queue: 'a' } } }, 'FieldIgnored', 'schedulingPolicy'],
    [
      'v1',
      roles({ Launcher: { template: { spec: { restartPolicy: 'Always' } } } }),
      'SettedPodTemplateRestartPolicy',
      'restartPolicy',
    ],
    [
      'v2beta1',
      roles({ Launcher: { template: { spec: { restartPolicy: 'Always' } } } }),
      'SetPodTemplateRestartPolicy',
      'restartPolicy',
    ],
  ])('in %s gets one warning: %j', ([version, spec, reason, words]) => {
    const [atCreation, byEdit] = [simulateMpi(edited(mpiJob(version), spec)), simulateMpi(mpiJob(version))];
    byEdit.edit(spec);
    for (const world of [atCreation, byEdit]) {
      expect(world.events(reason)).toMatchObject([
        { type: 'Warning', message: expect.stringContaining(words) },
      ]);
      expect(world.noise()).toEqual([]);
    }
  });

  test('is not what a plain job has', () => {
    const events = VERSIONS.flatMap((version) => simulateMpi(mpiJob(version)).sim.events);
    expect(events.filter(({ type }) => type === 'Warning')).toEqual([]);
  });
});
