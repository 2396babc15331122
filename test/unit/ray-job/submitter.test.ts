import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { configMaps } from '../../../src/api/core-kinds.ts';
import { intactScript } from '../../../src/workloads/ray/job/build/submitter-script.ts';
import { folderWith } from '../../support/files.ts';
import { jobClusterSpec, ON_SHARED, simulatedJob } from '../../support/ray-job.ts';
import { expectAlways } from '../../support/seeded.ts';

const EXPAND = 'muster.dev/expand-in-submitter';
const AWKWARD = {
  entrypoint: 'echo a && echo \'b\' "$HOME" `id` $(HOME)\n',
  runtimeEnvYAML: 'env_vars: { WHERE: $HOME }\nflag: yes',
  metadata: { note: "it's $(HOME)" },
  entrypointNumCpus: 0.5,
  entrypointNumGpus: 0,
  entrypointResources: '{"TPU": 1}',
  jobId: 'a $(HOME)',
};
const REQUEST = {
  entrypoint: AWKWARD.entrypoint.trim(),
  submission_id: AWKWARD.jobId,
  runtime_env: { env_vars: { WHERE: '$HOME' }, flag: true },
  metadata: AWKWARD.metadata,
  entrypoint_num_cpus: 0.5,
  entrypoint_resources: { TPU: 1 },
};

const containerOf = (run) => run.submitter?.spec.template.spec.containers[0] ?? run.head.spec.containers[1];
const envOf = (run) =>
  Object.fromEntries(containerOf(run).env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));

/** Stand-ins that print their arguments. Ray's says that it has no job yet. */
function standInPrograms(python = 'python') {
  const print = String.raw`printf '%s\0' "$@"`;
  return folderWith({
    [python]: `#!/bin/sh\n[ $# -lt 4 ] || ${print}`,
    ray: `#!/bin/sh\n[ "$2" != status ] && ${print}`,
  });
}

/** What the programs get, after the kubelet's expansion and a real shell's. */
function wordsOf(script, programs = standInPrograms()) {
  const expanded = script.replaceAll(/\$\$|\$\(HOME\)/g, (found) => (found === '$$' ? '$' : '/home/ray'));
  const env = { PATH: programs, HOME: '/home/ray' };
  return execFileSync('/bin/bash', ['-ce', '--', expanded], { env, encoding: 'utf8', timeout: 10_000 }).split(
    '\0',
  );
}

describe('Ray gets the entrypoint and the runtime env intact (kuberay#3802)', () => {
  test.for(['K8sJobMode', 'SidecarMode'])('in %s', async (submissionMode) => {
    const run = await simulatedJob({ ...AWKWARD, submissionMode });
    const [, , address, request] = wordsOf(containerOf(run).args[0]);
    expect(address).toBe(`http://${run.submitter ? run.status.dashboardURL : '127.0.0.1:8265'}`);
    expect(JSON.parse(request)).toEqual(REQUEST);
    expect(envOf(run).RAY_JOB_SUBMISSION_ID).toBe('a $$(HOME)');
  });

  test('in HTTPMode, whatever the annotation says', async () => {
    const metadata = { annotations: { [EXPAND]: 'true' } };
    const run = await simulatedJob({ ...AWKWARD, submissionMode: 'HTTPMode' }, { metadata });
    expect(run.ray.submissions).toEqual([REQUEST]);
  });

  test('for any text', async () => {
    const programs = standInPrograms();
    const piece = fc.constantFrom(
      '$',
      '$$',
      '$(HOME)',
      "'",
      '"',
      '\\',
      '`',
      '\n',
      '\0',
      ' ',
      ';',
      'é',
      '!',
      'a',
    );
    const survives = (entrypoint) => {
      const request = { entrypoint, submission_id: 'id' };
      const script = intactScript({ address: 'http://head', request, failsWithJob: false });
      expect(JSON.parse(wordsOf(script, programs)[3])).toEqual(request);
    };
    await expectAlways(fc.property(fc.string({ unit: piece, maxLength: 30, size: 'max' }), survives), 30);
  });
});

test.for([
  [{ metadata: { annotations: { [EXPAND]: 'true' } } }, true],
  [{ flags: { expandInSubmitter: true } }, true],
  [{ flags: { expandInSubmitter: true }, metadata: { annotations: { [EXPAND]: 'false' } } }, false],
])("with %j the submitter's shell expands: %s", async ([setup, expands]) => {
  const run = await simulatedJob(
    { entrypoint: 'ls $HOME', runtimeEnvYAML: 'working_dir: $HOME', jobId: 'a' },
    setup,
  );
  const address = `--address http://${run.status.dashboardURL}`;
  const submit = `job submit ${address} --no-wait --runtime-env-json {"working_dir":"/home/ray"} --submission-id a -- ls /home/ray`;
  expect(wordsOf(containerOf(run).args[0]).join(' ') === `${submit} job logs ${address} --follow a `).toBe(
    expands,
  );
});

test('a template with its own command keeps it, and gets the address and the ID', async () => {
  const own = { name: 'mine', image: 'submitter', command: ['/submit'], args: ['--fast'] };
  const submitterPodTemplate = {
    metadata: { labels: { a: 'b' } },
    spec: { restartPolicy: 'Never', containers: [own] },
  };
  const run = await simulatedJob({
    entrypoint: undefined,
    submitterPodTemplate,
    submitterConfig: { backoffLimit: 0 },
  });
  expect(run.submitter.spec).toMatchObject({ backoffLimit: 0, template: submitterPodTemplate });
  expect(envOf(run)).toEqual({
    PYTHONUNBUFFERED: '1',
    RAY_AUTH_MODE: 'disabled',
    RAY_DASHBOARD_ADDRESS: run.status.dashboardURL,
    RAY_JOB_SUBMISSION_ID: run.status.jobId,
  });
});

test("the login shell switch reaches the submitter, and a selected cluster's image does", async () => {
  const run = await simulatedJob(ON_SHARED, {
    shared: { image: 'theirs' },
    env: { ENABLE_LOGIN_SHELL: 'true' },
  });
  expect(containerOf(run)).toMatchObject({ image: 'theirs', command: ['/bin/bash', '-cel', '--'] });
});

test.for(['true', 'false'])('an image with only python3 will do (expanding: %s)', async (expands) => {
  const run = await simulatedJob({}, { metadata: { annotations: { [EXPAND]: expands } } });
  const words = wordsOf(containerOf(run).args[0], standInPrograms('python3'));
  expect(words).toContain(`http://${run.status.dashboardURL}`);
});

describe('without authOptions, the token that Ray 2.61 wants by default', () => {
  const withContainer = (more) => ({
    submitterPodTemplate: { spec: { restartPolicy: 'Never', containers: [{ name: 'mine', ...more }] } },
  });

  test.for(['K8sJobMode', 'SidecarMode'])('is turned off in %s', async (submissionMode) => {
    expect(envOf(await simulatedJob({ submissionMode })).RAY_AUTH_MODE).toBe('disabled');
  });

  test("stays on by the user's env", async () => {
    const run = await simulatedJob(withContainer({ env: [{ name: 'RAY_AUTH_MODE', value: 'token' }] }));
    expect(envOf(run).RAY_AUTH_MODE).toBe('token');
  });

  test("is turned off by a source that the user's envFrom overrides", async () => {
    const own = { secretRef: { name: 'mine' } };
    const run = await simulatedJob(withContainer({ envFrom: [own] }));
    const [defaults, ...rest] = containerOf(run).envFrom;
    expect(rest).toEqual([own]);
    expect(envOf(run)).not.toHaveProperty('RAY_AUTH_MODE');
    expect(run.store.get(configMaps, defaults.configMapRef.name, 'ml').data).toEqual({
      RAY_AUTH_MODE: 'disabled',
    });
  });
});

describe('token auth', () => {
  const secured = { rayVersion: '2.55.0', authOptions: { mode: 'token' } };

  test.for(['K8sJobMode', 'SidecarMode'])(
    "in %s the submitter reads the cluster's Secret",
    async (submissionMode) => {
      const run = await simulatedJob({ submissionMode, rayClusterSpec: jobClusterSpec(secured) });
      expect(envOf(run)).toMatchObject({
        RAY_AUTH_MODE: 'token',
        RAY_AUTH_TOKEN: { secretKeyRef: { name: run.status.rayClusterName, key: 'auth_token' } },
      });
    },
  );

  test("a selected cluster's Kubernetes tokens replace the Secret", async () => {
    const run = await simulatedJob(ON_SHARED, {
      shared: { ...secured, authOptions: { mode: 'token', enableK8sTokenAuth: true } },
    });
    expect(envOf(run)).toMatchObject({ RAY_ENABLE_K8S_TOKEN_AUTH: 'true' });
    expect(envOf(run)).not.toHaveProperty('RAY_AUTH_TOKEN');
    expect(containerOf(run).volumeMounts).toMatchObject([{ name: 'ray-token' }]);
  });
});

test.for(['K8sJobMode', 'SidecarMode'])(
  "in %s it has the head's restrictions, and none of its privileges",
  async (submissionMode) => {
    const rayClusterSpec = jobClusterSpec();
    const { spec } = rayClusterSpec.headGroupSpec.template;
    const ofPod = { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } };
    const ofContainer = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
    spec.securityContext = { ...ofPod, fsGroup: 7 };
    spec.containers[0].securityContext = {
      ...ofContainer,
      capabilities: { drop: ['ALL'], add: ['SYS_PTRACE'] },
    };
    const run = await simulatedJob({ submissionMode, rayClusterSpec });
    expect(containerOf(run).securityContext).toEqual({ ...ofPod, ...ofContainer });
  },
);

const ownPod = { spec: { restartPolicy: 'Never', containers: [{ name: 'mine' }] } };

test.for([
  { runtimeEnvYAML: 'working_dir: ./proj', told: /^spec.runtimeEnvYAML: working_dir .* ".\/proj", .* image/ },
  {
    runtimeEnvYAML: 'py_modules: [s3://a/b.zip, lib]',
    submissionMode: 'HTTPMode',
    told: /"lib", which Ray refuses/,
  },
  { runtimeEnvYAML: 'working_dir: https://example.com/proj.zip', told: /^$/ },
  { runtimeEnvYAML: 'working_dir: /mnt', submitterPodTemplate: ownPod, told: /^$/ },
])(
  'a local path draws a warning, unless the submitter may have it: $runtimeEnvYAML',
  async ({ told, ...spec }) => {
    const { sim } = await simulatedJob(spec);
    const warnings = sim.events.filter(({ type }) => type === 'Warning');
    expect(warnings.map(({ message }) => message).join()).toMatch(told);
  },
);
