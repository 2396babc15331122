import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  cgroupMounts,
  controllersOf,
  createCgroup,
  parseHierarchies,
} from '../../../src/sandbox/node/cgroups.ts';
import { folderWith } from '../../support/files.ts';

const lines = (...all) => `${all.join('\n')}\n`;
const SYSFS = '22 28 0:21 / /sys rw,nosuid,nodev,noexec,relatime shared:7 - sysfs sysfs rw';
const TMPFS = '31 22 0:26 / /sys/fs/cgroup ro,nosuid shared:9 - tmpfs tmpfs ro,mode=755';
const version2 = (at) => `32 22 0:27 / ${at} rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate`;
const version1 = (folder, options, root = '/') =>
  `35 31 0:30 ${root} /sys/fs/cgroup/${folder} rw,nosuid shared:14 - cgroup cgroup rw,${options}`;

describe('version 2', () => {
  const unified = [{ mountPoint: '/sys/fs/cgroup', parent: '/sys/fs/cgroup' }];

  test("the sandbox goes under the root, since the user's own cgroup has processes", () => {
    const session = '0::/user.slice/user-0.slice/session-3.scope\n';
    expect(parseHierarchies(lines(SYSFS, version2('/sys/fs/cgroup')), session)).toEqual(unified);
  });

  test('the last mount on the folder is the one that counts', () => {
    expect(parseHierarchies(lines(TMPFS, version2('/sys/fs/cgroup')), '0::/\n')).toEqual(unified);
  });

  /** Plain files stand in for the kernel's, so these tests show what is written, and not what Linux makes of it. */
  function rootWith(files) {
    const parent = folderWith({
      'cgroup.controllers': 'cpuset cpu memory hugetlb pids\n',
      'cgroup.procs': '0\n7\n',
      ...files,
    });
    const read = (file) => readFileSync(join(parent, file), 'utf8');
    return { hierarchy: { mountPoint: parent, parent }, parent, read };
  }

  test("a machine's root gets the controllers that it has yet to enable, and keeps its processes", async () => {
    const { hierarchy, parent, read } = rootWith({ 'cgroup.subtree_control': 'memory pids\n' });
    expect(controllersOf([hierarchy])).toContain('cpu');
    await createCgroup(hierarchy, 'muster');
    expect(read('cgroup.subtree_control')).toBe('+cpu +cpuset');
    expect(existsSync(join(parent, 'init'))).toBe(false);
  });

  test.each([
    ['\n', '7'],
    ['cpuset cpu memory pids\n', undefined],
  ])("a container's root that enables %j has the process %s moved out", async (enabled, moved) => {
    const { hierarchy, parent, read } = rootWith({
      'cgroup.subtree_control': enabled,
      'cgroup.type': 'domain\n',
    });
    await createCgroup(hierarchy, 'muster');
    expect(existsSync(join(parent, 'init')) ? read('init/cgroup.procs') : undefined).toBe(moved);
    expect(read('cgroup.subtree_control')).toBe(moved ? '+cpu +cpuset +memory +pids' : enabled);
  });

  test('it is mounted once', () => {
    expect(cgroupMounts(unified)).toEqual(['mount -t cgroup2 cgroup2 /sys/fs/cgroup']);
  });
});

describe('version 1', () => {
  const hybrid = parseHierarchies(
    lines(
      TMPFS,
      version2('/sys/fs/cgroup/unified'),
      version1('systemd', 'xattr,name=systemd'),
      version1('cpuset', 'cpuset'),
      version1('cpu,cpuacct', 'cpu,cpuacct'),
    ),
    lines('5:rdma:/', '4:cpu,cpuacct:/user.slice', '3:cpuset:/', '1:name=systemd:/a:b', '0::/user.slice'),
  );

  test('a hybrid machine counts as one, and the sandbox goes under our own cgroup in each mounted hierarchy', () => {
    expect(hybrid.map(({ parent }) => parent)).toEqual([
      '/sys/fs/cgroup/cpu,cpuacct/user.slice',
      '/sys/fs/cgroup/cpuset',
      '/sys/fs/cgroup/systemd/a:b',
    ]);
    expect(controllersOf(hybrid)).toEqual(['cpu', 'cpuacct', 'cpuset', 'name=systemd']);
  });

  test("in a container, the mount's root is already our own cgroup", () => {
    const mounts = lines(TMPFS, version1('memory', 'memory', '/docker/abc'));
    expect(parseHierarchies(mounts, '7:memory:/docker/abc\n')[0].parent).toBe('/sys/fs/cgroup/memory');
  });

  test('joint controllers get their usual links, and a named hierarchy gets no controller', () => {
    expect(cgroupMounts(hybrid)).toEqual(
      expect.arrayContaining([
        'ln -s /sys/fs/cgroup/cpu,cpuacct /sys/fs/cgroup/cpu',
        'mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd',
      ]),
    );
  });
});

test('a machine without cgroups has no controllers', () => {
  expect(controllersOf(parseHierarchies(lines(SYSFS), ''))).toEqual([]);
});
