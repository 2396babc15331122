import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { homedir, networkInterfaces } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createHash } from 'node:crypto';
import { afterEach, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { SERVICE_RANGE } from '../../../src/sandbox/addresses.ts';
import { findSandbox, stopSandbox } from '../../../src/sandbox/background.ts';
import { whyNoRealPods } from '../../../src/sandbox/isolation.ts';
import { cacheDir, musterCommand } from '../../../src/sandbox/paths.ts';
import { workspaceOf } from '../../../src/sandbox/workspace.ts';
import { footprintOf, launch, muster, temporaryFolder } from '../../support/sandbox-commands.ts';

const name = `test-${process.pid}`;
const otherName = `${name}-other`;
const dir = workspaceOf(name);
const PATIENTLY = { timeout: 60_000 };
/** Loopback, the node, Services, pods, and IPv6 on one link. */
const INSIDE = /^(127\.|10\.(200|96|244)\.|::1$|fe80:|ff00:)/;
const whyNot = await whyNoRealPods();
if (whyNot) console.warn(`Skipping the test of a sandbox with real pods, because ${whyNot}.`);

const sandbox = (...args) => muster('sandbox', ...args, '--name', name);

async function up(name, ...args) {
  const { code, stdout, stderr } = await muster('sandbox', 'up', ...args, '--name', name);
  expect(code, stderr).toBe(0);
  const record = await findSandbox(name);
  const kubectl = async (...words) => {
    const options = [`--kubeconfig=${stdout.trim()}`, `--cache-dir=${record.dir}/kubectl`];
    const result = await launch([record.kubectl, ...options, ...words]).result;
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  };
  return { ...record, stderr, kubectl };
}

function hostSettings() {
  const files = [
    ...[
      'vm/overcommit_memory',
      'kernel/panic',
      'kernel/panic_on_oops',
      'kernel/hostname',
      'net/ipv4/ip_forward',
    ].map((path) => `/proc/sys/${path}`),
    '/proc/self/mounts',
    '/proc/net/route',
    join(homedir(), '.kube/config'),
  ];
  const folders = [
    '/var/lib/kubelet',
    '/var/lib/cni',
    '/var/log/pods',
    '/run/containerd',
    '/opt/containerd',
    '/etc/cni',
    '/usr/libexec/kubernetes',
  ];
  return {
    files: files.map((file) => existsSync(file) && readFileSync(file, 'utf8')),
    folders: folders.filter(existsSync),
    interfaces: Object.keys(networkInterfaces()),
  };
}

/** A gzipped archive of an image whose only file is `program`, which must be statically linked. */
async function archiveOf(program, image) {
  const folder = temporaryFolder();
  const tar = (...args) => launch(['tar', '--create', ...args], { cwd: folder }).result;
  await tar('--file=layer.tar', `--directory=${dirname(program)}`, basename(program));
  const digest = createHash('sha256')
    .update(readFileSync(join(folder, 'layer.tar')))
    .digest('hex');
  const rootfs = { type: 'layers', diff_ids: [`sha256:${digest}`] };
  const config = {
    architecture: 'amd64',
    os: 'linux',
    config: { Entrypoint: [`/${basename(program)}`, 'version'] },
    rootfs,
  };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  const manifest = [{ Config: 'config.json', RepoTags: [image], Layers: ['layer.tar'] }];
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  await tar('--file=image.tar', 'layer.tar', 'config.json', 'manifest.json');
  writeFileSync(join(folder, 'image.tgz'), gzipSync(readFileSync(join(folder, 'image.tar')), { level: 1 }));
  return join(folder, 'image.tgz');
}

afterEach(async () => {
  for (const each of [name, otherName]) {
    const left = await findSandbox(each);
    if (left) await stopSandbox(left);
  }
});

describe('a simulated sandbox', () => {
  test('says what it is, admits only those with credentials, and is gone after down', async () => {
    const { stderr, kubectl, kubeconfig } = await up(name, '--simulate', '2', '--no-operator');
    expect(stderr).toContain('Pods are SIMULATED');
    expect(await kubectl('get', 'nodes', '--output=name')).toBe('node/simulated-1\nnode/simulated-2\n');

    const { cluster } = parse(readFileSync(kubeconfig, 'utf8')).clusters[0];
    const ca = atob(cluster['certificate-authority-data']);
    const anonymous = await new Promise((resolve) => get(`${cluster.server}/version`, { ca }, resolve));
    expect(anonymous.resume().statusCode).toBe(401);

    expect(await sandbox('up')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^muster: .*already running.*\n$/),
    });
    expect((await sandbox('alias', 'ray:1')).stderr).toContain('only simulates pods');

    const footprint = footprintOf(dir);
    expect(footprint.pidOf('kube-scheduler')).toBeGreaterThan(0);
    expect((await sandbox('down')).code).toBe(0);
    await expect.poll(footprint.remaining, PATIENTLY).toEqual([]);
    expect(await sandbox('down')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Nothing to do'),
    });
  });

  test('goes when Ctrl-C interrupts its start', async () => {
    const { child } = launch(musterCommand('sandbox', 'up', '--simulate=1', `--name=${name}`));
    await expect
      .poll(() => existsSync(join(dir, 'logs/kube-apiserver.log')), { timeout: 300_000 })
      .toBe(true);
    const footprint = footprintOf(dir);
    child.kill('SIGINT');
    await expect.poll(footprint.remaining, PATIENTLY).toEqual([]);
  });

  test('goes when one of its programs dies, tells which, and leaves a second sandbox running', async () => {
    const [first, second] = await Promise.all([
      up(name, '--simulate=1', '--no-operator'),
      up(otherName, '--simulate=2'),
    ]);
    expect(await first.kubectl('get', 'nodes', '--output=name')).toBe('node/simulated-1\n');

    const report = join(cacheDir(), `${name}.crash`);
    onTestFinished(() => rmSync(report, { force: true }));
    const footprint = footprintOf(dir);
    process.kill(footprint.pidOf('bin/etcd'), 'SIGKILL');
    await expect.poll(footprint.remaining, PATIENTLY).toEqual([]);
    expect((await sandbox('down')).stderr).toContain(report);
    expect(readFileSync(report, 'utf8')).toContain("the sandbox's etcd stopped (SIGKILL)");

    expect(await second.kubectl('get', 'nodes', '--output=name')).toBe(
      'node/simulated-1\nnode/simulated-2\n',
    );
    expect(await second.kubectl('get', 'crds', '--output=name')).toContain('rayclusters.ray.io');
    expect(readFileSync(join(second.dir, 'logs/operator.log'), 'utf8')).toContain('"msg":"started"');
  });
});

describe.skipIf(whyNot)('a sandbox with real pods', () => {
  test('runs aliased and loaded images, has no route out, changes nothing on the host, and is gone after kill -9', async () => {
    const before = hostSettings();
    const { kubectl, onNode } = await up(name, '--no-operator');
    expect(await sandbox('alias', 'rayproject/ray')).toMatchObject({ code: 0 });
    const archive = await archiveOf(
      join(dirname((await findSandbox(name)).kubectl), 'etcdctl'),
      'example.com/tool:1',
    );
    expect(await sandbox('load', archive)).toMatchObject({ code: 0, stdout: 'example.com/tool:1\n' });
    expect(await sandbox('load', import.meta.filename)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/\nmuster: importing .* as an image archive failed: .*\n$/),
    });

    await kubectl('run', 'aliased', '--image=rayproject/ray', '--', 'sleep', 'infinity');
    await kubectl('run', 'loaded', '--image=example.com/tool:1', '--restart=Never');
    await kubectl('wait', '--for=condition=Ready', 'pod/aliased');
    await kubectl('wait', '--for=jsonpath={.status.phase}=Succeeded', 'pod/loaded');
    expect(await kubectl('logs', 'loaded')).toContain('etcdctl version');
    expect(hostSettings()).toEqual(before);

    const routes = await launch([...onNode, 'ip', '-json', 'route', 'show', 'table', 'all']).result;
    const destinations = JSON.parse(routes.stdout).map(({ dst }) => dst);
    expect(destinations).toContain(SERVICE_RANGE);
    expect(destinations.filter((destination) => !INSIDE.test(destination))).toEqual([]);

    const footprint = footprintOf(dir);
    expect(footprint.cgroups).not.toEqual([]);
    expect(footprint.pidOf('sleep\0infinity')).toBeGreaterThan(0);
    process.kill(footprint.keeper(), 'SIGKILL');
    await expect.poll(footprint.remaining, PATIENTLY).toEqual([]);
    expect(hostSettings()).toEqual(before);
  });
});
