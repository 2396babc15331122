import { existsSync, readFileSync } from 'node:fs';
import { mkdir, readdir, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { UserError } from '../lib/user-error.ts';
import { cached } from './cache.ts';
import { findProgram, requirePrograms, run, searchPath, succeeds } from './programs.ts';
import type { Progress } from './progress.ts';

const PACKAGES = ['containerd', 'runc', 'containernetworking-plugins', 'iptables', 'iproute2'];
const CNI_FOLDERS = ['/usr/lib/cni', '/usr/libexec/cni', '/opt/cni/bin'];
const LIBRARIES = ['usr/lib/x86_64-linux-gnu', 'lib/x86_64-linux-gnu'];

/** containerd, runc, the CNI plugins, iptables and ip. */
export interface Runtime {
  /** The environment in which they are found, and find their libraries. */
  env: { PATH: string } & NodeJS.ProcessEnv;
  cniPlugins: string;
}

function environmentOf(root: string): Runtime['env'] {
  const under = (folders: string[]) => folders.map((folder) => join(root, folder));
  return {
    PATH: searchPath(...under(['chosen', 'usr/bin', 'usr/sbin', 'bin', 'sbin'])),
    LD_LIBRARY_PATH: under(LIBRARIES).join(':'),
    XTABLES_LIBDIR: join(root, 'usr/lib/x86_64-linux-gnu/xtables'),
  };
}

/** apt keeps its lists and downloads in `root`, and runs none of the host's hooks, so the host stays as it was. */
async function unpackPackages(root: string): Promise<void> {
  const work = join(root, 'apt');
  const archives = join(work, 'archives');
  await mkdir(join(work, 'lists/partial'), { recursive: true });
  await mkdir(join(archives, 'partial'), { recursive: true });
  const hooks = ['Pre-Invoke', 'Post-Invoke', 'Post-Invoke-Success'];
  await writeFile(join(work, 'conf'), hooks.map((hook) => `#clear APT::Update::${hook};\n`).join(''));
  const settings = {
    'Dir::State::Lists': join(work, 'lists'),
    'Dir::Cache': work,
    'Dir::Cache::Archives': archives,
    'Debug::NoLocking': true,
    'APT::Sandbox::User': 'root',
    'Acquire::Languages': 'none',
    'Acquire::Retries': 3,
  };
  const apt = ['apt-get', '--quiet', '--yes', '--config-file', join(work, 'conf')];
  for (const [name, value] of Object.entries(settings)) apt.push('--option', `${name}=${value}`);

  await run([...apt, 'update']);
  await run([...apt, 'install', '--download-only', '--reinstall', '--no-install-recommends', ...PACKAGES]);
  for (const file of await readdir(archives)) {
    if (file.endsWith('.deb')) await run(['dpkg-deb', '--extract', join(archives, file), root]);
  }
  await rm(work, { recursive: true });
}

/** Installing iptables would pick one of its two back ends; this picks the one that the kernel has. */
async function chooseIptables(root: string): Promise<void> {
  const nft = join(root, 'usr/sbin/xtables-nft-multi');
  const probe = [
    'unshare',
    '--net',
    nft,
    'iptables',
    '-t',
    'nat',
    '-A',
    'OUTPUT',
    '-m',
    'comment',
    '--comment',
    'x',
  ];
  const hasNft = await succeeds(probe, { env: environmentOf(root) });
  await mkdir(join(root, 'chosen'));
  for (const name of ['iptables', 'iptables-save', 'iptables-restore']) {
    await symlink(hasNft ? nft : join(dirname(nft), 'xtables-legacy-multi'), join(root, 'chosen', name));
  }
}

function installedRuntime(): Runtime {
  requirePrograms({
    containerd: 'containerd',
    ctr: 'containerd',
    runc: 'runc',
    iptables: 'iptables',
    ip: 'iproute',
  });
  const cniPlugins = CNI_FOLDERS.find((folder) => existsSync(join(folder, 'ptp')));
  if (cniPlugins) return { env: { PATH: searchPath() }, cniPlugins };
  throw new UserError(
    `the sandbox needs the CNI plugins in ${CNI_FOLDERS.join(' or ')}. ` +
      'Install with: sudo dnf install containernetworking-plugins',
  );
}

/** Unpacks the distribution's packages into the cache, without installing them. Without apt, uses what is installed. */
export async function fetchRuntime(progress: Progress): Promise<Runtime> {
  if (!findProgram('apt-get') || !findProgram('dpkg-deb')) return installedRuntime();
  const root = await cached(
    {
      name: 'runtime',
      title: 'Fetching containerd, runc, iptables and the CNI plugins',
      inputs: [PACKAGES, readFileSync('/etc/os-release', 'utf8')],
      async make(folder) {
        await unpackPackages(folder);
        await chooseIptables(folder);
      },
    },
    progress,
  );
  return { env: environmentOf(root), cniPlugins: join(root, 'usr/lib/cni') };
}
