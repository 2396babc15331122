import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { checkLines, checkReport } from '../../../src/inspect/check/print.ts';
import { describeProblem } from '../../../src/inspect/manifests/read.ts';
import { gpuPool, gpuWorkload } from '../../support/gpu-pool.ts';
import { plain, rendered, reviewed } from '../../support/inspect.ts';
import { modelServing, role } from '../../support/model-serving.ts';
import { mpiJob } from '../../support/mpi.ts';
import { rayCluster, rayTemplate, workerGroup } from '../../support/ray-cluster.ts';
import { rayJob } from '../../support/ray-job.ts';
import { rayService } from '../../support/ray-service.ts';

const CLUSTER = `apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: demo
  labels:
    team: ml
spec:
  rayVersion: '2.10'
  headGroupSpec:
    template:
      spec:
        containers:
          - name: head
            image: ray:1
            imagePullPolicy: Always
            env:
              - name: PASSWORD
                value: hunter2
            resources:
              requests: { cpu: 500m, memory: 1Gi }
              limits: { memory: 2Gi, nvidia.com/gpu: 1 }
            volumeMounts:
              - { name: data, mountPath: /data }
        volumes:
          - { name: data, emptyDir: {} }
  workerGroupSpecs:
    - groupName: small
      replicas: 2
      maxReplicas: 4
      template:
        spec:
          containers:
            - { name: worker, image: ray:1 }
`;

const HEAD = 'spec.headGroupSpec.template.spec';
const RAY = `${HEAD}.containers[0]`;
const GROUP = 'spec.workerGroupSpecs[0]';

const problems = async (...args) => (await reviewed(...args)).problems.map(describeProblem);
const edited = (...edits) => edits.reduce((text, [from, to]) => text.replace(from, to), CLUSTER);

describe('one mistake gives one line, with its place, its field and the fix', () => {
  it.each([
    ['replicas: 2', 'replica: 2', `28:7: ${GROUP}.replica: unknown field; did you mean "replicas"?`],
    ['groupName', 'group_name', `27:7: ${GROUP}.group_name: unknown field; did you mean "groupName"?`],
    ['resources:', 'resouces:', `19:13: ${RAY}.resouces: unknown field; did you mean "resources"?`],
    ['  labels:', '  lables:', '5:3: metadata.lables: unknown field; did you mean "labels"?'],
    [
      '        volumes:',
      '        env: []\n        volumes:',
      `24:9: ${HEAD}.env: unknown field; it belongs under containers or ephemeralContainers or initContainers`,
    ],
    [
      '            env:',
      '            hostIPC: true\n            env:',
      `16:13: ${RAY}.hostIPC: unknown field; it belongs one level further out`,
    ],
    [
      '  requests: {',
      '  wishes: {',
      `20:15: ${RAY}.resources.wishes: unknown field; remove it, or use one of claims, limits, requests`,
    ],
    [
      "'2.10'",
      '2.10',
      '8:15: spec.rayVersion: must be text, but YAML reads this as a number; put it in quotes',
    ],
    [
      'hunter2',
      'yes',
      `18:24: ${RAY}.env[0].value: must be text, but YAML reads this as true; put it in quotes`,
    ],
    ['replicas: 2', 'replicas: "2"', `28:17: ${GROUP}.replicas: must be a whole number; remove the quotes`],
    ['replicas: 2', 'replicas: two', `28:17: ${GROUP}.replicas: must be a whole number, not text`],
    ['replicas: 2', 'replicas: 3000000000', `28:17: ${GROUP}.replicas: must be at most 2147483647`],
    [
      'cpu: 500m',
      'cpu: 0.5',
      `20:32: ${RAY}.resources.requests.cpu: must be a whole number or text, but YAML reads this as a number; put it in quotes`,
    ],
    [
      'memory: 1Gi',
      'memory: 1GiB',
      `20:46: ${RAY}.resources.requests.memory: is not a quantity; did you mean "1Gi"?`,
    ],
    [
      'imagePullPolicy: Always',
      'command: sleep',
      `15:22: ${RAY}.command: must be a list; start each item with "- "`,
    ],
    ['- groupName: small\n     ', '-', `27:7: ${GROUP}.groupName: is required; add it`],
    ['kind: RayCluster', 'kind: Raycluster', '2:7: kind: unknown kind; did you mean "RayCluster"?'],
    ['kind: RayCluster', 'kind: ＲａｙCluster', '2:7: kind: unknown kind; did you mean "RayCluster"?'],
    ['ray.io/v1', 'ray.io/v2', '1:13: apiVersion: has no RayCluster; did you mean "ray.io/v1"?'],
    ['  name: demo\n', '', '3:1: metadata.name: is required; add it'],
    ['name: demo', 'name: My_Cluster', '4:9: metadata.name: must be lower-case letters, digits, "-" and "."'],
    [
      'team: ml',
      'team: m l',
      '6:11: metadata.labels.team: must be at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end',
    ],
    [
      'Always',
      'always',
      `15:30: ${RAY}.imagePullPolicy: must be one of Always, IfNotPresent, Never; did you mean "Always"?`,
    ],
    ['            image: ray:1\n', '', `13:13: ${RAY}.image: is required; add it`],
    [
      'memory: 1Gi',
      'memory: 3Gi',
      `20:46: ${RAY}.resources.requests.memory: is above the limit of 2Gi; lower it, or raise the limit`,
    ],
    [
      'nvidia.com/gpu',
      'gpu',
      `21:38: ${RAY}.resources.limits.gpu: unknown resource; did you mean "nvidia.com/gpu"?`,
    ],
    [
      'nvidia.com/gpu',
      'nvidia.com/gpus',
      `21:38: warning: ${RAY}.resources.limits.nvidia.com/gpus: is not a usual resource; did you mean "nvidia.com/gpu"?`,
    ],
    [
      'memory: 1Gi',
      'memory: 512m',
      `20:46: warning: ${RAY}.resources.requests.memory: m means thousandths of a byte; did you mean "512Mi"?`,
    ],
    [
      '{ name: data, mountPath',
      '{ name: dat, mountPath',
      `23:25: ${RAY}.volumeMounts[0].name: the pod has no such volume; did you mean "data"?`,
    ],
  ])('%j written as %j', async (from, to, expected) => {
    expect(await problems(edited([from, to]))).toEqual([`f:${expected}`]);
  });
});

describe('check', () => {
  it('finds nothing in the examples', async () => {
    for (const file of readdirSync('examples').filter((name) => name.endsWith('.yaml'))) {
      const { problems, workloads } = await reviewed(readFileSync(`examples/${file}`, 'utf8'));
      expect([problems, workloads.length > 0], file).toEqual([[], true]);
    }
  });

  it("reports the planner's problems beside the schema's, in the order of the lines", async () => {
    const text = edited(
      ['resources:', 'resouces:'],
      ['replicas: 2', 'minReplicas: 5'],
      ['Always', 'Allways'],
    );
    expect(await problems(text)).toEqual([
      expect.stringMatching(/^f:15:30: .*"Always"/),
      expect.stringMatching(/^f:19:13: .*"resources"/),
      expect.stringMatching(/^f:28:20: spec.workerGroupSpecs\[0\].minReplicas: /),
    ]);
  });

  it('places a problem in an annotation, whose key has dots', async () => {
    const text = edited([
      '  labels:\n    team: ml',
      '  annotations:\n    muster.dev/rollout-max-unavailable: x',
    ]);
    expect(await problems(text)).toEqual([expect.stringMatching(/^f:6:41: metadata.annotations.muster.dev/)]);
  });

  it("places a planner's warning at the field that it starts with", async () => {
    const launcher = { container: { resources: { limits: { 'nvidia.com/gpu': 1 } } } };
    expect((await reviewed([mpiJob('v2beta1', { launcher })])).problems).toMatchObject([
      { severity: 'warning', field: 'spec.mpiReplicaSpecs.Launcher' },
    ]);
  });

  it('accepts a mount of a volume that Muster adds', async () => {
    expect(
      await problems(edited(['{ name: data, mountPath: /data }', '{ name: shared-mem, mountPath: /x }'])),
    ).toEqual([]);
  });

  it('takes neither a Redis password nor a template without replicas for a broken part of a pod', async () => {
    const redisPassword = { valueFrom: { secretKeyRef: { name: 'redis', key: 'password' } } };
    const unused = { ...role('a', { workers: 0 }), workerTemplate: { spec: { containers: [] } } };
    const cluster = rayCluster({ gcsFaultToleranceOptions: { redisAddress: 'redis:6379', redisPassword } });
    expect(await problems([cluster, modelServing({ roles: [unused] })])).toEqual([]);
  });

  it('accepts what kubectl get saved', async () => {
    const live = '  uid: u\n  finalizers: [a/b]\n  deletionTimestamp: 2026-01-01T00:00:00Z\n  labels:';
    const text = `${edited(['  labels:', live], ['    template:\n', '    template:\n      metadata: { creationTimestamp: null }\n'])}status: { old: 1 }`;
    expect(checkReport(await reviewed(text))).toMatchObject({ problems: [], total: { pods: 3 } });
  });

  it('only warns of a reference to something that is not in the files', async () => {
    expect(await problems([gpuWorkload('a')])).toEqual([
      expect.stringMatching(/warning: .*there is no GPUPool pool/),
    ]);
    expect(await problems([gpuWorkload('a'), gpuPool()])).toEqual([]);
  });

  it('warns of a second object of the same name, and of one that is left to another controller', async () => {
    expect(await problems([rayCluster(), rayCluster({ managedBy: 'kueue.x-k8s.io/multikueue' })])).toEqual([
      'f:3:1: warning: Muster leaves this one to another controller',
      expect.stringMatching(/^f:3:\d+: warning: metadata.name: replaces the one at f:1:1/),
    ]);
  });

  it("sums up the pods, a Job's among them, with a limit standing in for a request", async () => {
    const template = rayTemplate({
      resources: { limits: { cpu: '1500m', memory: '3Gi', 'nvidia.com/gpu': 2 } },
    });
    const others = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, dta: 1 }];
    const manifests = [rayCluster({ groups: [workerGroup('gpu', 4, { template })] }), rayJob(), ...others];
    expect(checkLines(checkReport(await reviewed(manifests)), plain)).toEqual([
      'WORKLOAD          PODS   CPU   MEMORY    GPUS',
      'RayCluster/demo   5      6     12Gi      8',
      'RayJob/train      3      2.5   456Mi     0',
      'Total             8      8.5   12.45Gi   8',
      '',
      'No problems in 2 workloads; 1 object of other kinds not checked.',
    ]);
  });

  const gpus = rayTemplate({ resources: { limits: { 'nvidia.com/gpu': 8 } } });
  const sixteen = (more = {}) => rayCluster({ groups: [workerGroup('gpu', 2, { template: gpus })], ...more });
  const report = async (manifests) => checkReport(await reviewed(manifests));
  const messages = ({ problems }) => problems.map(({ severity, message }) => `${severity}: ${message}`);

  it('counts a cluster whose ServiceAccount is made elsewhere', async () => {
    const head = { template: rayTemplate({}, { serviceAccountName: 'ray' }) };
    const cluster = sixteen({ head, enableInTreeAutoscaling: true });
    const alone = await report([cluster]);
    expect(alone.total).toMatchObject({ pods: 3, gpus: 16 });
    expect(messages(alone)).toEqual(['warning: it waits for ServiceAccount/ray, unless the cluster has it']);
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'ray' } };
    expect(await report([cluster, account])).toMatchObject({ problems: [], total: alone.total });
  });

  it('counts what waits for Kueue, and says that what is otherwise suspended is left out', async () => {
    const metadata = { labels: { 'kueue.x-k8s.io/queue-name': 'a' } };
    expect(await report([sixteen({ suspend: true, metadata })])).toMatchObject({
      problems: [],
      total: { gpus: 16 },
    });
    const suspended = await report([sixteen({ suspend: true })]);
    expect([suspended.total.pods, ...messages(suspended)]).toEqual([
      0,
      expect.stringContaining('is suspended'),
    ]);
  });

  it.each([
    ['RayJob', rayJob({ rayClusterSpec: sixteen().spec })],
    ['RayService', rayService({ cluster: sixteen().spec })],
    ['MPIJob', mpiJob('v2beta1')],
    ['ModelServing', modelServing()],
  ])('counts an export of a %s and of all that it owns once', async (_, owner) => {
    const children = await rendered([owner]);
    const { total, workloads } = await report([owner]);
    expect(total.pods).toBeGreaterThan(1);
    const exported = await report([...children, owner]);
    expect(exported).toMatchObject({ problems: [], total, workloads });
    expect(exported.owned).toHaveLength(children.filter(({ kind }) => kind === 'RayCluster').length);
  });

  it("knows a RayJob's cluster by its labels too, and counts it where the job is absent", async () => {
    const job = rayJob({ rayClusterSpec: sixteen().spec });
    const [cluster] = await rendered([job]);
    expect((await report([cluster])).total.gpus).toBe(16);
    delete cluster.metadata.ownerReferences;
    const both = await report([job, cluster]);
    expect(both.total.gpus).toBe(16);
    expect(checkLines(both, plain).at(-1)).toBe('No problems in 1 workload; 1 more counted with its owner.');
  });

  it('leaves out of the total an object that a later one replaces', async () => {
    expect((await report([rayCluster(), sixteen()])).total).toMatchObject({ pods: 3, gpus: 16 });
  });

  const GPU = { deviceClassName: 'gpu.nvidia.com', count: 4 };
  it.each([
    ['ResourceClaimTemplate', { exactly: GPU }, 8],
    ['ResourceClaimTemplate', GPU, 8],
    ['ResourceClaimTemplate', { firstAvailable: [{ deviceClassName: 'mig.nvidia.com' }, GPU] }, 2],
    ['ResourceClaimTemplate', { deviceClassName: 'large' }, 2],
    ['ResourceClaimTemplate', { deviceClassName: 'compute-domain-default-channel.nvidia.com' }, 0],
    ['ResourceClaim', { exactly: GPU }, 4],
    ['ResourceClaim', { deviceClassName: 'small' }, 'asks for DeviceClass small, which is not in the files'],
    ['ResourceClaim', { ...GPU, allocationMode: 'All' }, 'asks for all that a node has'],
    ['ResourceClaimTemplate', undefined, 'is not in the files'],
  ])('goes by a %s of %j for two pods: %s', async (kind, request, expected) => {
    const object = (kind, name, spec) => ({
      apiVersion: 'resource.k8s.io/v1',
      kind,
      metadata: { name },
      spec,
    });
    const spec = { devices: { requests: [{ name: 'a', ...request }] } };
    const template = rayTemplate(
      {},
      { resourceClaims: [{ name: 'gpus', [`r${kind.slice(1)}Name`]: 'four' }] },
    );
    const result = await report([
      rayCluster({ groups: [workerGroup('a', 2, { template })] }),
      object('DeviceClass', 'large', {
        selectors: [{ cel: { expression: 'device.driver == "gpu.nvidia.com"' } }],
      }),
      object(kind, request ? 'four' : 'other', kind === 'ResourceClaim' ? spec : { spec }),
    ]);
    expect([result.total.gpus, ...messages(result)]).toEqual(
      typeof expected === 'number'
        ? [expected]
        : [0, `warning: GPUs may be missing from the sum: ${kind} four ${expected}`],
    );
  });

  it('refuses more pods than the limit, in one workload or in all', async () => {
    const sized = (name, count) => rayCluster({ metadata: { name }, groups: [workerGroup('a', count)] });
    await expect(reviewed([sized('a', 90_000)], { maxPods: 20 })).rejects.toThrow(
      /^f:1:1: .*limit of 20 pods/,
    );
    await expect(reviewed([sized('a', 10), sized('b', 10)], { maxPods: 20 })).rejects.toThrow('--max-pods');
    expect(await problems([sized('a', 19)], { maxPods: 20 })).toEqual([]);
  });
});
