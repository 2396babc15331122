import { existsSync } from 'node:fs';
import { mkdir, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { cached } from './cache.ts';
import { NEWEST_KUBERNETES, releaseOf } from './kubernetes-version.ts';
import { cacheDir } from './paths.ts';
import { findProgram, run } from './programs.ts';
import type { Progress } from './progress.ts';
import { installWithRattler } from './rattler.ts';

/** Shells often know these tools only as functions, and record the program in a variable. */
function findInstaller(): string | undefined {
  const { MAMBA_EXE, CONDA_EXE } = process.env;
  return findProgram('micromamba') || MAMBA_EXE || findProgram('mamba') || findProgram('conda') || CONDA_EXE;
}

/** Installers list each environment in the user's home. In this one, only their settings and logins are the user's. */
async function installerHome(): Promise<string> {
  const home = join(cacheDir(), 'installer');
  for (const path of ['.condarc', '.mambarc', '.conda/.condarc', '.config', '.mamba', '.netrc']) {
    await mkdir(dirname(join(home, path)), { recursive: true });
    await rm(join(home, path), { force: true, recursive: true });
    if (existsSync(join(homedir(), path))) await symlink(join(homedir(), path), join(home, path));
  }
  return home;
}

/** Installs conda-forge's `packages` in `prefix`; `runsAt` is where they will be when they run, if elsewhere. */
export async function installPackages(prefix: string, packages: readonly string[], runsAt?: string) {
  const installer = findInstaller();
  if (!installer) return installWithRattler(prefix, packages, runsAt);
  const relocation = runsAt && basename(installer) === 'micromamba' ? ['--relocate-prefix', runsAt] : [];
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  await run(
    [installer, 'create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...relocation, ...packages],
    {
      env: { HOME: await installerHome(), CONDA_PKGS_DIRS: join(cacheDir(), 'downloads') },
    },
  );
}

export async function fetchPrograms(name: string, what: string, packages: string[], progress: Progress) {
  const folder = await cached(
    {
      name,
      title: `Fetching ${what}`,
      inputs: packages,
      make: (prefix) => installPackages(prefix, packages),
    },
    progress,
  );
  return join(folder, 'bin');
}

/** The folder that holds etcd, the API server, the controller manager, the scheduler and kubectl. */
export function fetchControlPlane(progress: Progress, version = NEWEST_KUBERNETES): Promise<string> {
  const release = releaseOf(version);
  const kubernetes = ['kubernetes-server', 'kubernetes-client'].map((name) => `${name}=${release}`);
  const what = `Kubernetes ${release} and etcd`;
  return fetchPrograms('control-plane', what, [...kubernetes, 'etcd=3.4.16'], progress);
}

/** The folder that holds the kubelet, kube-proxy and CoreDNS. */
export function fetchNodePrograms(progress: Progress): Promise<string> {
  const packages = [`kubernetes-node=${releaseOf(NEWEST_KUBERNETES)}`, 'coredns=1.8.4'];
  return fetchPrograms('node', 'the kubelet, kube-proxy and CoreDNS', packages, progress);
}
