import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { RAY_IMAGE, RAY_VERSION } from '../support/ray-image.ts';

const namespace = 'sandbox-node';
const PATIENTLY = { timeout: 90_000, interval: 500 };
const execute = promisify(execFile);
const kubectlArgs = () => [
  `--kubeconfig=${inject('kubeconfig')}`,
  `--cache-dir=${inject('sandboxDir')}/kubectl`,
  `--namespace=${namespace}`,
];
const kubectl = async (...args) => (await execute(inject('kubectl'), [...kubectlArgs(), ...args])).stdout;
const shellIn = (pod, script) => kubectl('exec', pod, '--container=main', '--', 'bash', '-c', script);

async function startPod(name, container, spec = {}) {
  const overrides = { spec: { containers: [{ name: 'main', image: RAY_IMAGE, ...container }], ...spec } };
  await kubectl('run', name, '--image=unused', `--overrides=${JSON.stringify(overrides)}`);
  await kubectl('wait', '--for=condition=Ready', '--timeout=1m', `pod/${name}`);
}

describe.runIf(inject('realPods'))('the real node', () => {
  beforeAll(async () => {
    await kubectl('create', 'namespace', namespace);
    await kubectl('wait', '--for=create', 'serviceaccount/default');
    await startPod('web', {
      command: ['bash', '-c', 'cd /tmp; echo hello >index.html; echo serving; python -m http.server 8000'],
      readinessProbe: { httpGet: { port: 8000 }, periodSeconds: 1 },
      resources: { requests: { cpu: '32', memory: '200Gi' } },
    });
    await kubectl('expose', 'pod/web', '--port=80', '--target-port=8000');
  });

  afterAll(() => kubectl('delete', 'namespace', namespace, '--wait=false'));

  test('logs, exec, the pod proxy and port-forward work from the host', async () => {
    expect(await shellIn('web', 'cat /tmp/index.html')).toBe('hello\n');
    expect(await kubectl('logs', 'web')).toContain('serving');
    expect(await kubectl('get', `--raw=/api/v1/namespaces/${namespace}/pods/web:8000/proxy/`)).toBe(
      'hello\n',
    );

    const forward = spawn(inject('kubectl'), [...kubectlArgs(), 'port-forward', 'web', ':8000']);
    onTestFinished(() => void forward.kill());
    const [address] = /127\.0\.0\.1:\d+/.exec(String(await once(forward.stdout, 'data')));
    expect(await (await fetch(`http://${address}`)).text()).toBe('hello\n');
  });

  test('a Service is reached by name from its own pod, and by address from a host command', async () => {
    await expect
      .poll(() => shellIn('web', `wget -qO- -T 2 -t 1 http://web.${namespace}`), PATIENTLY)
      .toBe('hello\n');
    const address = await kubectl('get', 'service/web', '--output=jsonpath={.spec.clusterIP}');
    const [program, ...args] = inject('inNetwork');
    const script = `fetch('http://${address}').then((reply) => reply.text()).then(console.log)`;
    expect((await execute(program, [...args, process.execPath, '--eval', script])).stdout).toContain('hello');
  });

  test("the image has its first release's name too, and Ray runs in it without root", async () => {
    const container = { image: 'muster.local/ray:2.54.0', command: ['sleep', 'infinity'] };
    await startPod('former', container, { securityContext: { runAsUser: 1000 } });
    expect(await shellIn('former', 'id -un; ray --version')).toContain(`ray\nray, version ${RAY_VERSION}\n`);
  });

  test('kubectl is delivered by its init container, and Redis starts', async () => {
    const volumeMounts = [{ name: 'kube', mountPath: '/opt/kube' }];
    const delivery = {
      name: 'delivery',
      image: 'kubeflow/kubectl-delivery:latest',
      imagePullPolicy: 'IfNotPresent',
    };
    await startPod(
      'redis',
      { command: ['redis-server'], volumeMounts },
      {
        initContainers: [{ ...delivery, env: [{ name: 'TARGET_DIR', value: '/opt/kube' }], volumeMounts }],
        volumes: [{ name: 'kube', emptyDir: {} }],
      },
    );
    expect(await shellIn('redis', '/opt/kube/kubectl version')).toContain('Server Version: v1.34');
    await expect.poll(() => shellIn('redis', 'redis-cli ping'), PATIENTLY).toBe('PONG\n');
  });
});
