import { existsSync, readFileSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';

const ROOT = '/sys/fs/cgroup';

export interface Hierarchy {
  mountPoint: string;
  /** A version 1 hierarchy's mount options; undefined for version 2. */
  controllers?: string;
  /** Where the sandbox's cgroup goes. */
  parent: string;
}

/** Reads /proc/self/mountinfo and /proc/self/cgroup. A hybrid machine counts as version 1, as for the kubelet. */
export function parseHierarchies(mountinfo: string, memberships: string): Hierarchy[] {
  const mounts = new Map(
    mountinfo.split('\n').map((line) => {
      const [where = '', what = ''] = line.split(' - ');
      const [, , , root = '/', mountPoint = ''] = where.split(' ');
      const [type, , options = ''] = what.split(' ');
      return [mountPoint, { root, mountPoint, type, options: options.split(',') }];
    }),
  );
  // Version 2 gives no controllers to the children of a cgroup that has processes, as our own does.
  if (mounts.get(ROOT)?.type === 'cgroup2') return [{ mountPoint: ROOT, parent: ROOT }];

  return memberships.split('\n').flatMap((line) => {
    const [, controllers = '', path = ''] = /^\d+:([^:]+):(.*)$/.exec(line) ?? [];
    const mount = [...mounts.values()].find(
      ({ type, mountPoint, options }) =>
        type === 'cgroup' && mountPoint.startsWith(ROOT) && options.includes(controllers.split(',')[0] ?? ''),
    );
    if (!mount) return [];
    // Under our own cgroup, the limits that apply to us apply to the sandbox.
    return {
      mountPoint: mount.mountPoint,
      controllers,
      parent: join(mount.mountPoint, relative(mount.root, path)),
    };
  });
}

export function hostHierarchies(): Hierarchy[] {
  const read = (file: string) => (existsSync(file) ? readFileSync(file, 'utf8') : '');
  return parseHierarchies(read('/proc/self/mountinfo'), read('/proc/self/cgroup'));
}

/** The controllers that a cgroup made in these hierarchies would have. */
export function controllersOf(hierarchies: readonly Hierarchy[]): string[] {
  return hierarchies.flatMap(({ controllers, parent }) =>
    (controllers ?? readFileSync(join(parent, 'cgroup.subtree_control'), 'utf8')).trim().split(/[ ,]/),
  );
}

/** The sandbox's own programs live in this child, which leaves its root free to have pods as children. */
export const DAEMONS_CGROUP = 'daemons';

export async function createCgroup({ parent, controllers }: Hierarchy, name: string): Promise<void> {
  for (const cgroup of [join(parent, name), join(parent, name, DAEMONS_CGROUP)]) {
    await mkdir(cgroup);
    if (!controllers?.split(',').includes('cpuset')) continue;
    // A new version 1 cpuset is empty, and admits no process until it is filled.
    for (const file of ['cpuset.cpus', 'cpuset.mems']) {
      await writeFile(join(cgroup, file), await readFile(join(parent, file)));
    }
  }
}

/** Shell lines that, in a new cgroup namespace, show only the sandbox's own cgroups. */
export function cgroupMounts(hierarchies: readonly Hierarchy[]): string[] {
  if (hierarchies.every(({ controllers }) => controllers === undefined)) {
    return [`mount -t cgroup2 cgroup2 ${ROOT}`];
  }
  return [
    `mount -t tmpfs tmpfs ${ROOT}`,
    ...hierarchies.flatMap(({ mountPoint, controllers = '' }) => [
      `mkdir ${mountPoint}`,
      `mount -t cgroup -o ${controllers.startsWith('name=') ? 'none,' : ''}${controllers} cgroup ${mountPoint}`,
      ...controllers
        .split(',')
        .filter((controller) => !controller.startsWith('name=') && controller !== basename(mountPoint))
        .map((controller) => `ln -s ${mountPoint} ${ROOT}/${controller}`),
    ]),
  ];
}

/** A cgroup namespace is rooted at its first process's cgroup, so that process moves to a child only afterwards. */
export async function vacate(cgroup: string): Promise<void> {
  const members = async () =>
    (await readFile(join(cgroup, 'cgroup.procs'), 'utf8')).split('\n').filter(Boolean);
  for (let pids = await members(); pids.length > 0; pids = await members()) {
    for (const pid of pids) await writeFile(join(cgroup, DAEMONS_CGROUP, 'cgroup.procs'), pid);
  }
}
