// The images are built and unpacked once, into a template for containerd's folder. A sandbox copies the
// template's small databases and reaches the bulk through links, so it starts at once and shares nothing
// that it writes.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { chmod, copyFile, mkdir, readdir, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { cached } from '../cache.ts';
import { installPackages } from '../conda.ts';
import { cacheDir } from '../paths.ts';
import { run, shell } from '../programs.ts';
import type { Progress } from '../progress.ts';
import type { Runtime } from '../runtime.ts';
import { FILES, FINISH, FOLDERS, imagesFor, LINKS, PACKAGES, PREFIX, UNUSED, WHEELS } from './contents.ts';
import { IMPORT_IMAGES } from './import.ts';
import { rayImage } from './ray-version.ts';
import { fetchRayWheels } from './ray-wheels.ts';

const PRIVATELY = ['unshare', '--mount', '--net', '--pid', '--fork', '--kill-child', '--mount-proc'];
const BULK = [
  'io.containerd.snapshotter.v1.overlayfs/snapshots',
  'io.containerd.content.v1.content/blobs/sha256',
];

async function assemble(root: string, kubectl: string, rayVersion: string): Promise<void> {
  const place = async (path: string) => {
    await mkdir(dirname(join(root, path)), { recursive: true });
    // What conda installed is hard-linked to its downloads, and must be replaced rather than overwritten.
    await rm(join(root, path), { force: true });
    return join(root, path);
  };
  const prefix = join(root, PREFIX);
  await installPackages(prefix, PACKAGES, PREFIX);
  await fetchRayWheels(join(prefix, 'bin/python'), join(root, WHEELS), rayVersion);
  for (const path of UNUSED) await rm(join(root, path), { recursive: true, force: true });
  for (const [path, mode] of Object.entries(FOLDERS)) {
    await mkdir(join(root, path), { recursive: true });
    await chmod(join(root, path), mode);
  }
  for (const [path, text] of Object.entries(FILES)) await writeFile(await place(path), text);
  await copyFile(kubectl, await place('/usr/local/bin/kubectl'));
  // Only micromamba can install for another place. After mamba or conda, programs look for themselves here.
  await symlink(PREFIX, await place(prefix));
  for (const [path, target] of Object.entries(LINKS)) await symlink(target, await place(path));

  const inside =
    'mount --rbind /dev "$1/dev" && mount -t proc proc "$1/proc" && env -i "$(command -v chroot)" "$1" /bin/sh -ec "$2"';
  await run([...PRIVATELY, ...shell(inside, root, FINISH)]);
}

/** Fills `archive` with the files that `docker save` would write. */
async function pack(root: string, archive: string, rayVersion: string): Promise<void> {
  await mkdir(archive);
  const layer = join(archive, 'layer.tar');
  await run(['tar', '--create', '--numeric-owner', '--file', layer, '--directory', root, '.']);
  const hash = createHash('sha256');
  await pipeline(createReadStream(layer, { highWaterMark: 2 ** 20 }), hash);
  const rootfs = { type: 'layers', diff_ids: [`sha256:${hash.digest('hex')}`] };

  const manifest = [];
  for (const [index, [name, config]] of Object.entries(imagesFor(rayVersion)).entries()) {
    const image = { architecture: 'amd64', os: 'linux', config, rootfs };
    await writeFile(join(archive, `${index}.json`), JSON.stringify(image));
    manifest.push({ Config: `${index}.json`, RepoTags: [name], Layers: ['layer.tar'] });
  }
  await writeFile(join(archive, 'manifest.json'), JSON.stringify(manifest));
}

const IMPORT = `
  printf 'version = 2\\ndisabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\\n' >import.toml
  mount -t tmpfs tmpfs /run
  containerd --config import.toml --root "$PWD/template" --log-level error &
  until [ -S /run/containerd/containerd.sock ]; do kill -0 $! || exit 1; sleep 0.1; done
  tar --create --directory archive . | ${IMPORT_IMAGES} || exit 1
  kill $! && wait`;

async function unpack(folder: string, runtime: Runtime): Promise<void> {
  await run([...PRIVATELY, ...shell(IMPORT)], { cwd: folder, env: runtime.env });
  await mkdir(join(folder, 'shared'));
  for (const bulk of BULK.map((path) => join(folder, 'template', path))) {
    for (const name of await readdir(bulk)) {
      await rename(join(bulk, name), join(folder, 'shared', name));
      await symlink(join(folder, 'shared', name), join(bulk, name));
    }
  }
}

/** The template for containerd's folder. */
export async function buildImages(
  kubectl: string,
  runtime: Runtime,
  progress: Progress,
  rayVersion: string,
): Promise<string> {
  const folder = await cached(
    {
      name: 'images',
      title: `Building the image ${rayImage(rayVersion)}, with Ray, Ray Serve and Open MPI (once; a minute or two)`,
      inputs: [
        PACKAGES,
        rayVersion,
        UNUSED,
        FOLDERS,
        LINKS,
        FILES,
        FINISH,
        imagesFor(rayVersion),
        kubectl,
        runtime.cniPlugins,
        cacheDir(),
      ],
      async make(folder) {
        const [root, archive] = [join(folder, 'root'), join(folder, 'archive')];
        // Pods that do not run as root must be able to read it, whatever the user's umask.
        const umask = process.umask(0o022);
        await assemble(root, kubectl, rayVersion).finally(() => process.umask(umask));
        await pack(root, archive, rayVersion);
        await Promise.all([unpack(folder, runtime), run(['rm', '-rf', '--one-file-system', root])]);
        await rm(archive, { recursive: true });
      },
    },
    progress,
  );
  return join(folder, 'template');
}
