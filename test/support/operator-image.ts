// The Dockerfile's last stage, assembled without Docker: its Node.js version, from conda-forge, and the built bundle.
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fetchPrograms } from '../../src/sandbox/conda.ts';
import { packageFile } from '../../src/sandbox/paths.ts';
import { run } from '../../src/sandbox/programs.ts';
import { progressOn } from '../../src/sandbox/progress.ts';

function instruction(name) {
  const lines = readFileSync(packageFile('Dockerfile'), 'utf8').split('\n');
  return lines.findLast((line) => line.startsWith(`${name} `)).slice(name.length + 1);
}

async function addNode(root) {
  const [, version] = /^node:(\d+)/.exec(instruction('FROM'));
  const bin = await fetchPrograms(
    'node-js',
    `Node.js ${version}`,
    [`nodejs=${version}`],
    progressOn(process.stderr),
  );
  const node = join(bin, 'node');
  const libraries = (await run(['ldd', node])).match(/\/\S+(?= \(0x)/g);
  for (const file of [node, ...libraries]) cpSync(file, join(root, file), { dereference: true });
  mkdirSync(join(root, 'bin'), { recursive: true });
  symlinkSync(node, join(root, 'bin/node'));
}

/** Writes an archive like `docker save`'s in `folder`, and returns its path. */
export async function buildOperatorImage(folder, name) {
  const root = join(folder, 'root');
  await addNode(root);
  const bundle = readdirSync(packageFile('dist')).filter((file) => file.endsWith('.js'));
  for (const file of ['package.json', ...bundle.map((each) => `dist/${each}`)])
    cpSync(packageFile(file), join(root, 'muster', file));

  const tar = (...args) => run(['tar', '--create', '--mode=a+rX', ...args], { cwd: folder });
  await tar('--file=layer.tar', '--directory=root', '.');
  const digest = createHash('sha256')
    .update(readFileSync(join(folder, 'layer.tar')))
    .digest('hex');
  const config = {
    User: instruction('USER'),
    Entrypoint: JSON.parse(instruction('ENTRYPOINT')),
    Cmd: JSON.parse(instruction('CMD')),
    Env: ['PATH=/bin'],
  };
  const rootfs = { type: 'layers', diff_ids: [`sha256:${digest}`] };
  writeFileSync(
    join(folder, 'config.json'),
    JSON.stringify({ architecture: 'amd64', os: 'linux', config, rootfs }),
  );
  writeFileSync(
    join(folder, 'manifest.json'),
    JSON.stringify([{ Config: 'config.json', RepoTags: [name], Layers: ['layer.tar'] }]),
  );
  await tar('--file=image.tar', 'layer.tar', 'config.json', 'manifest.json');
  return join(folder, 'image.tar');
}
