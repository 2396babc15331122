import { existsSync, readFileSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { messageOf, UserError } from '../../lib/user-error.ts';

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

/** The controllers that a cgroup made in these hierarchies can have. */
export function controllersOf(hierarchies: readonly Hierarchy[]): string[] {
  return hierarchies.flatMap(({ controllers, parent }) =>
    (controllers ?? readFileSync(join(parent, 'cgroup.controllers'), 'utf8')).trim().split(/[ ,]/),
  );
}

/** The sandbox's own programs live in this child, which leaves its root free to have pods as children. */
export const DAEMONS_CGROUP = 'daemons';

const USED_CONTROLLERS = ['cpu', 'cpuset', 'io', 'memory', 'pids'];
/** Where a container's own processes go. Docker-in-Docker and kind do the same. */
const CONTAINER_CGROUP = 'init';
const MOST_ATTEMPTS = 20;

const wordsIn = async (file: string) => (await readFile(file, 'utf8')).split(/\s+/).filter(Boolean);
const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

/** One that has ended meanwhile is no loss, and 0 stands for one in another PID namespace. */
async function moveProcesses(pids: readonly string[], to: string): Promise<void> {
  for (const pid of pids.filter((each) => each !== '0'))
    await writeFile(join(to, 'cgroup.procs'), pid).catch((error: unknown) => {
      if (codeOf(error) !== 'ESRCH') throw error;
    });
}

/**
 * In version 2, a cgroup has only the controllers that its parent enables. The kernel enables none in a parent that has
 * processes, unless that is the machine's root, which alone has no `cgroup.type`. A container's root is such a parent.
 */
async function enableControllers(parent: string): Promise<void> {
  const control = join(parent, 'cgroup.subtree_control');
  const [available, enabled] = [await wordsIn(join(parent, 'cgroup.controllers')), await wordsIn(control)];
  const missing = USED_CONTROLLERS.filter((name) => available.includes(name) && !enabled.includes(name));
  for (let attempt = 1; missing.length > 0; attempt++) {
    if (existsSync(join(parent, 'cgroup.type'))) {
      await mkdir(join(parent, CONTAINER_CGROUP), { recursive: true });
      await moveProcesses(await wordsIn(join(parent, 'cgroup.procs')), join(parent, CONTAINER_CGROUP));
    }
    try {
      return await writeFile(control, missing.map((name) => `+${name}`).join(' '));
    } catch (error) {
      // A process that started meanwhile makes it busy again.
      if (codeOf(error) !== 'EBUSY' || attempt === MOST_ATTEMPTS)
        throw new UserError(
          `cannot enable the cgroup controllers ${missing.join(', ')}: ${messageOf(error)}`,
        );
    }
  }
}

export async function createCgroup({ parent, controllers }: Hierarchy, name: string): Promise<void> {
  if (controllers === undefined) await enableControllers(parent);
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
  const members = () => wordsIn(join(cgroup, 'cgroup.procs'));
  for (let pids = await members(); pids.length > 0; pids = await members())
    await moveProcesses(pids, join(cgroup, DAEMONS_CGROUP));
}
