// What is in the sandbox's images. All of them share one file system, so that it is unpacked only once.
import { DEFAULT_RAY_VERSION, rayImage, rayImageNames } from './ray-version.ts';

/** A name that the image has whichever Ray is in it. */
export const RAY_IMAGE = rayImage(DEFAULT_RAY_VERSION);
export const PAUSE_IMAGE = 'muster.local/pause:1';

export const PYTHON_VERSION = '3.11';
export const PREFIX = '/opt/env';
/** Holds Ray's wheels until they are installed. */
export const WHEELS = '/wheels';
const PYTHON_LIB = `${PREFIX}/lib/python${PYTHON_VERSION}`;
const SYSROOT = `${PREFIX}/x86_64-conda-linux-gnu/sysroot`;
const HOST_KEY = `${PREFIX}/etc/ssh_host_ed25519_key`;
const PATH = `${PREFIX}/bin:/usr/local/bin:/usr/sbin:/usr/bin:/bin`;

/** From conda-forge. */
export const PACKAGES = [
  [`python=${PYTHON_VERSION}`, 'pip=26'],
  ['openmpi=5.0', 'mpi4py=4.1', 'openssh=10', 'redis-server=8'],
  ['bash=5', 'coreutils=9', 'findutils=4', 'gawk=5', 'grep=3', 'sed=4', 'procps-ng=4'],
  ['curl=8', 'wget=1', 'tar=1', 'gzip=1'],
  // The C library.
  ['sysroot_linux-64=2.34'],
].flat();

/** A third of the size, and of the time that the first start takes. */
export const UNUSED = [
  ...['include', 'conda-meta', 'share/doc', 'share/man', 'share/info', 'share/locale'].map(
    (path) => `${PREFIX}/${path}`,
  ),
  ...['include', 'share', 'lib64/locale', 'lib64/gconv'].map((path) => `${SYSROOT}/usr/${path}`),
];

/** With their modes. */
export const FOLDERS = {
  '/tmp': 0o1777,
  '/var/tmp': 0o1777,
  '/var/empty': 0o755,
  '/run': 0o755,
  '/root': 0o700,
  '/home/ray': 0o777,
  '/dev': 0o755,
  '/proc': 0o755,
  '/usr/local/bin': 0o755,
};

/** Each link, and what it points to. */
export const LINKS = {
  '/lib64': `${SYSROOT}/lib64`,
  // The programs in Ray's wheel expect these of the system.
  [`${SYSROOT}/lib64/libstdc++.so.6`]: `${PREFIX}/lib/libstdc++.so.6`,
  [`${SYSROOT}/lib64/libgcc_s.so.1`]: `${PREFIX}/lib/libgcc_s.so.1`,
  '/bin': `${PREFIX}/bin`,
  '/usr/bin': `${PREFIX}/bin`,
  '/usr/sbin/sshd': `${PREFIX}/bin/sshd`,
  '/var/run': '/run',
  [`${PREFIX}/bin/sh`]: 'bash',
};

const lines = (...all: string[]) => `${all.join('\n')}\n`;

export const FILES = {
  '/etc/passwd': lines(
    'root:x:0:0:root:/root:/bin/bash',
    'sshd:x:74:74:sshd:/var/empty:/bin/false',
    'ray:x:1000:100:ray:/home/ray:/bin/bash',
  ),
  '/etc/group': lines('root:x:0:', 'sshd:x:74:', 'users:x:100:'),
  '/etc/nsswitch.conf': lines('passwd: files', 'group: files', 'hosts: files dns'),
  // conda-forge's coreutils has no hostname, and `mpirun hostname` is everybody's first MPI job.
  '/usr/local/bin/hostname': lines(
    '#!/bin/sh',
    'case $1 in',
    `  -i | -I) awk -v name="$(uname -n)" '$NF == name { print $1 }' /etc/hosts ;;`,
    `  -f) awk -v name="$(uname -n)" '$NF == name { print $2 }' /etc/hosts ;;`,
    '  *) uname -n ;;',
    'esac',
  ),
  // Secrets are mounted in world-writable folders, which StrictModes refuses.
  [`${PREFIX}/etc/sshd_config`]: lines(
    `HostKey ${HOST_KEY}`,
    'StrictModes no',
    'PasswordAuthentication no',
    `SetEnv PATH=${PATH}`,
  ),
  [`${PREFIX}/etc/ssh_config`]: lines(
    'StrictHostKeyChecking no',
    'UserKnownHostsFile /dev/null',
    'LogLevel ERROR',
  ),
};

/**
 * Runs inside the file system, so that the commands that pip installs name the image's Python and not the cache's.
 * Without bytecode, every pod would compile Ray anew.
 */
export const FINISH = `
  export PATH=${PATH}
  python -m pip install --quiet --no-index --no-deps --no-compile --no-cache-dir --root-user-action=ignore ${WHEELS}/*
  rm -rf ${WHEELS} ${PYTHON_LIB}/site-packages/ray/jars
  ssh-keygen -q -t ed25519 -N '' -f ${HOST_KEY}
  chmod +x /usr/local/bin/*
  python -m compileall -q -j 0 -x '/(tests?|rllib|examples|idlelib|tkinter|pip|_vendor)/' ${PYTHON_LIB} || true
  /lib64/ld-linux-x86-64.so.2 --list ${PYTHON_LIB}/site-packages/ray/core/src/ray/gcs/gcs_server
  python -c 'import ray.serve, mpi4py'`;

const Env = [
  `PATH=${PATH}`,
  'RAY_USAGE_STATS_ENABLED=0',
  'OMPI_ALLOW_RUN_AS_ROOT=1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1',
];

/** Each image's name, and its configuration. */
export const imagesFor = (rayVersion: string): Record<string, object> => ({
  ...Object.fromEntries(rayImageNames(rayVersion).map((name) => [name, { Env, Cmd: ['bash'] }])),
  [PAUSE_IMAGE]: { Env, Entrypoint: ['sleep', 'infinity'] },
  // The launcher of a version 1 MPIJob gets its kubectl from an init container with this name.
  'kubeflow/kubectl-delivery:latest': {
    Env,
    Entrypoint: ['sh', '-c', 'cp /usr/local/bin/kubectl "$TARGET_DIR"'],
  },
});
