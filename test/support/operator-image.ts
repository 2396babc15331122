// Builds the Dockerfile with Buildah, which needs no daemon. No registry is asked: a stand-in takes the base image's
// name, with that release of Node.js from conda-forge, and npm installs from this machine's cache.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { BASE_IMAGE, fetchImageNode } from '../../bench/image.ts';
import { fetchPrograms } from '../../src/sandbox/conda.ts';
import { packageFile } from '../../src/sandbox/paths.ts';
import { run } from '../../src/sandbox/programs.ts';
import { progressOn } from '../../src/sandbox/progress.ts';

/** Node.js with npm, a shell, and their libraries. */
async function writeBase(root) {
  const bin = dirname(await fetchImageNode());
  const programs = [join(bin, 'node'), '/bin/sh', '/usr/bin/env'];
  const libraries = (await run(['ldd', ...programs])).match(/\/\S+(?= \(0x)/g);
  const npm = join(dirname(bin), 'lib/node_modules/npm');
  for (const path of [...programs, ...new Set(libraries), npm])
    cpSync(path, join(root, path), { dereference: true, recursive: true });
  symlinkSync(programs[0], join(root, 'bin/node'));
  symlinkSync(join(npm, 'bin/npm-cli.js'), join(root, 'bin/npm'));
  mkdirSync(join(root, 'tmp'));
}

/** Writes an archive like `docker save`'s in `folder`, and returns its path. */
export async function buildOperatorImage(folder, name) {
  const program = join(
    await fetchPrograms('buildah', 'Buildah', ['buildah=1.43'], progressOn(process.stderr)),
    'buildah',
  );
  const [cache, registry] = await Promise.all(
    ['cache', 'registry'].map(async (key) => (await run(['npm', 'config', 'get', key])).trim()),
  );
  const context = join(folder, 'base');
  await writeBase(join(context, 'root'));
  const files = {
    Containerfile: `FROM scratch\nCOPY root /\nENV PATH=/bin npm_config_cache=/npm npm_config_offline=true npm_config_registry=${registry}`,
    'policy.json': JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }),
    'containers.conf': `engine.helper_binaries_dir = ["${context}"]`,
    // Buildah wants to find this, though it never runs it.
    netavark: '',
  };
  for (const [file, text] of Object.entries(files)) writeFileSync(join(context, file), text, { mode: 0o700 });
  const storage = ['--storage-driver=vfs', `--root=${folder}/images`, `--runroot=${folder}/images-run`];
  const options = [
    '--isolation=chroot',
    '--pull=never',
    '--ulimit=nofile=4096',
    '--ulimit=nproc=4096',
    `--signature-policy=${context}/policy.json`,
  ];
  // Its own network keeps the build from reaching anything.
  const build = (...args) =>
    run(['unshare', '--net', '--mount', program, ...storage, 'build', ...options, ...args], {
      env: { CONTAINERS_CONF: join(context, 'containers.conf') },
    });
  const archive = join(folder, 'image.tar');
  await build(`--tag=docker.io/library/${BASE_IMAGE}`, context);
  await build(`--volume=${cache}:/npm`, `--tag=docker-archive:${archive}:${name}`, packageFile('.'));
  return archive;
}
