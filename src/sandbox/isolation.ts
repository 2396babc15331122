// The sandbox's namespaces last as long as their first process, a shell that ends when its input closes.
// The kernel then kills every other process in them, and their mounts, links and firewall rules go too.
import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import { access, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../lib/user-error.ts';
import { NODE_ADDRESS, NODE_NAME, SERVICE_RANGE } from './addresses.ts';
import {
  cgroupMounts,
  controllersOf,
  createCgroup,
  DAEMONS_CGROUP,
  hostHierarchies,
  vacate,
} from './node/cgroups.ts';
import { cacheDir } from './paths.ts';
import { whyNoSandbox } from './platform.ts';
import { type Argv, findProgram, hold, type Holder, run, shell } from './programs.ts';
import { CGROUP_LIST } from './workspace.ts';

const UNSHARE = [
  'unshare',
  '--net',
  '--mount',
  '--uts',
  '--ipc',
  '--cgroup',
  '--pid',
  '--fork',
  '--kill-child',
];
const ADVERTISED_CPUS = 256;
const ADVERTISED_MEMORY_KIB = 2 ** 30;

export const NOT_ROOT = 'you are not root';

/** Why this machine cannot run real pods, or undefined if it can. Downloads and changes nothing. */
export async function whyNoRealPods(): Promise<string | undefined> {
  if (whyNoSandbox()) return whyNoSandbox();
  if (process.getuid?.() !== 0) return NOT_ROOT;
  // A missing program is reported later, with the command that installs it.
  if (!findProgram('unshare') || !findProgram('setpriv')) return undefined;
  try {
    await run([...UNSHARE, '--mount-proc', 'true']);
  } catch (error) {
    return `namespaces are not available (${messageOf(error)})`;
  }
  const hierarchies = hostHierarchies();
  const missing = ['cpu', 'memory', 'pids'].filter((name) => !controllersOf(hierarchies).includes(name));
  if (missing.length > 0) return `these cgroup controllers are not available: ${missing.join(', ')}`;
  return Promise.all(hierarchies.map(({ parent }) => access(parent, constants.W_OK))).then(
    () => undefined,
    () => 'cgroups are read-only',
  );
}

// The node's programs write to these. The cache may be under one of them, so it is put back afterwards.
const PRIVATE_FOLDERS = `
  exec 3<"$cache"
  for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs $folder; done
  mkdir -p "$cache"
  mount --no-canonicalize --rbind /proc/self/fd/3 "$cache"
  exec 3<&-`;

// The kubelet insists on these settings, which are the whole machine's, so it is shown files that already have them.
const READ_ONLY_KERNEL_SETTINGS = `
  for folder in /proc/sys/vm /proc/sys/kernel /proc/sys/fs; do
    mount --bind $folder $folder
    mount -o remount,bind,ro $folder
  done
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \\
      kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo \${setting#*=} >$file
    mount --bind $file /proc/sys/\${setting%=*}
  done`;

// The kubelet has no setting for its capacity, so it is shown a larger machine. Pods still see the real one.
const LARGER_MACHINE = `
  sed 's/^MemTotal:.*/MemTotal: ${ADVERTISED_MEMORY_KIB} kB/' /proc/meminfo >/run/meminfo
  mount --bind /run/meminfo /proc/meminfo
  mount -t tmpfs tmpfs /sys/devices/system
  mkdir -p $(seq -f /sys/devices/system/cpu/cpu%g/topology 0 ${ADVERTISED_CPUS - 1})
  echo 0-${ADVERTISED_CPUS - 1} >/sys/devices/system/cpu/online
  for cpu in $(seq 0 ${ADVERTISED_CPUS - 1}); do
    echo $cpu >/sys/devices/system/cpu/cpu$cpu/topology/core_id
    echo 0 >/sys/devices/system/cpu/cpu$cpu/topology/physical_package_id
  done`;

// No default route, and no link to the host. Without a rate limit, a connection to the outside fails at once.
const NETWORK = `
  echo ${NODE_NAME} >/proc/sys/kernel/hostname
  ip link set lo up
  ip link add node0 type veth peer name node1
  ip address add ${NODE_ADDRESS}/32 dev node0
  ip link set node0 up
  ip link set node1 up
  ip route add ${SERVICE_RANGE} dev node0
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo 0 >/proc/sys/net/ipv4/icmp_ratemask`;

export interface Isolation extends Holder {
  /** Put before a command, runs it in the sandbox's network but with the host's files. */
  inNetwork: Argv;
  /** Put before a command, runs it on the node: in all of the sandbox's namespaces and cgroups. */
  onNode: Argv;
}

/** `env` is the environment of every program on the node. */
export async function isolate(dir: string, env: NodeJS.ProcessEnv): Promise<Isolation> {
  const withEnv = ['env', ...Object.entries(env).map(([name, value]) => `${name}=${value}`)];
  const hierarchies = hostHierarchies();
  const name = `muster-${randomBytes(4).toString('hex')}`;
  const cgroups = hierarchies.map(({ parent }) => join(parent, name));
  await writeFile(join(dir, CGROUP_LIST), cgroups.map((cgroup) => `${cgroup}\n`).join(''));
  for (const hierarchy of hierarchies) await createCgroup(hierarchy, name);
  const joining = (child: string) =>
    cgroups.flatMap((cgroup) =>
      shell('echo $$ >"$1" && shift && exec "$@"', join(cgroup, child, 'cgroup.procs')),
    );

  const setUp = [
    'set -e; cache=$1',
    NETWORK,
    PRIVATE_FOLDERS,
    'mount -t tmpfs tmpfs /sys; mount -t sysfs sysfs /sys',
    ...cgroupMounts(hierarchies),
    READ_ONLY_KERNEL_SETTINGS,
    LARGER_MACHINE,
    'mount --make-rshared /',
    // As the first process, a shell that waits for `cat` also reaps the orphans.
    'echo ready; cat >/dev/null; exit',
  ];
  const init = await hold([
    ...joining(''),
    ...UNSHARE,
    '--mount-proc',
    ...withEnv,
    ...shell(setUp.join('\n'), cacheDir()),
  ]);

  const enter = (option: string, file = option) => `--${option}=/proc/${init.pid}/ns/${file}`;
  const others = [
    enter('mount', 'mnt'),
    enter('pid', 'pid_for_children'),
    enter('uts'),
    enter('ipc'),
    enter('cgroup'),
  ];
  try {
    await Promise.all(cgroups.map(vacate));
  } catch (error) {
    await init.release();
    throw error;
  }
  return {
    ...init,
    inNetwork: ['nsenter', enter('net'), '--'],
    onNode: [...joining(DAEMONS_CGROUP), 'nsenter', enter('net'), ...others, '--', ...withEnv],
  };
}
