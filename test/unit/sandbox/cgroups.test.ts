import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cgroupMounts, controllersOf, parseHierarchies } from '../../../src/sandbox/node/cgroups.ts';
import { temporaryFolder } from '../../support/sandbox-commands.ts';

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

  test('the controllers are those that the parent hands down, which may be none', () => {
    const parent = temporaryFolder();
    const handingDown = (text) => {
      writeFileSync(join(parent, 'cgroup.subtree_control'), text);
      return controllersOf([{ mountPoint: parent, parent }]);
    };
    expect(handingDown('cpuset cpu memory pids\n')).toEqual(['cpuset', 'cpu', 'memory', 'pids']);
    expect(handingDown('\n')).not.toContain('memory');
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
