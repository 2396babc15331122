import { open } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { pods } from '../../api/core-kinds.ts';
import type { Kind } from '../../api/kind.ts';
import { connect } from '../../kube/client.ts';
import { messageOf, UserError } from '../../lib/user-error.ts';
import type { SandboxRecord } from '../background.ts';
import { type Argv, run, shell } from '../programs.ts';
import { RAY_IMAGE } from './contents.ts';
import { IMPORT_IMAGES, importedNames } from './import.ts';
import { FIRST_RAY_VERSION, rayImage } from './ray-version.ts';

const WORD = '[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*';
const IMAGE_NAME = new RegExp(
  `^(?:(?<host>localhost(?::\\d+)?|[\\w-]+(?:(?:\\.[\\w-]+)+(?::\\d+)?|:\\d+))/)?(?<path>${WORD}(?:/${WORD})*)(?<tag>:\\w[\\w.-]{0,127})?$`,
);

/** The name that containerd looks for when a pod asks for `name`. */
export function fullImageName(name: string): string {
  const { host = 'docker.io', path, tag = ':latest' } = IMAGE_NAME.exec(name)?.groups ?? {};
  if (!path) throw new UserError(`"${name}" is not an image name with a tag, such as rayproject/ray:2.61.0`);
  return `${host}/${host === 'docker.io' && !path.includes('/') ? 'library/' : ''}${path}${tag}`;
}

function runOnNode({ onNode }: SandboxRecord, task: string, argv: Argv, input?: Readable) {
  if (!onNode) throw new UserError('this sandbox only simulates pods, so it has no images');
  return run([...onNode, ...argv], { input, name: task });
}

const admission = (kind: string, plural: string): Kind => ({
  group: 'admissionregistration.k8s.io',
  version: 'v1beta1',
  kind,
  plural,
  clusterScoped: true,
});

const stopPulling = (list: string) => ({
  patchType: 'ApplyConfiguration',
  applyConfiguration: {
    expression: `Object{spec: Object.spec{${list}: object.spec.?${list}.orValue([])
      .filter(c, c.imagePullPolicy == 'Always')
      .map(c, Object.spec.${list}{name: c.name, imagePullPolicy: 'IfNotPresent'})}}`,
  },
});

/** No pull can succeed here, and a tag such as `latest` implies one. So new pods are told to use what is present. */
async function preferLocalImages({ kubeconfig }: SandboxRecord): Promise<void> {
  const metadata = { name: 'local-images.muster.dev' };
  const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] };
  const policy = {
    matchConstraints: { resourceRules: [rule] },
    reinvocationPolicy: 'IfNeeded',
    mutations: ['containers', 'initContainers'].map(stopPulling),
  };
  const trial = {
    metadata: { namespace: 'default', generateName: 'trial-' },
    spec: { containers: [{ name: 'main', image: RAY_IMAGE, imagePullPolicy: 'Always' as const }] },
  };
  const client = connect({ kubeconfig });
  const apply = (kind: Kind, spec: object) => client.apply(kind, Object.assign({ metadata }, { spec }));
  try {
    await apply(admission('MutatingAdmissionPolicy', 'mutatingadmissionpolicies'), policy);
    const binding = admission('MutatingAdmissionPolicyBinding', 'mutatingadmissionpolicybindings');
    await apply(binding, { policyName: metadata.name });
    for (let attempt = 0; attempt < 150; attempt++) {
      // The policy refuses pods for a moment, until it has fetched their schema.
      const pod = await client.create(pods, trial, { dryRun: 'All' }).catch(() => undefined);
      if (pod?.spec.containers[0]?.imagePullPolicy === 'IfNotPresent') return;
      await sleep(200);
    }
    throw new UserError(`the admission policy ${metadata.name} did not take effect`);
  } finally {
    client.close();
  }
}

async function readArchive(file: string): Promise<Readable> {
  try {
    const handle = await open(file);
    const { buffer } = await handle.read(Buffer.alloc(2), 0, 2, 0);
    const stream = handle.createReadStream({ start: 0 });
    return buffer.toString('hex') === '1f8b' ? pipeline(stream, createGunzip(), () => {}) : stream;
  } catch (error) {
    throw new UserError(`cannot read ${file}: ${messageOf(error)}`);
  }
}

/** Imports a `docker save` or OCI archive, gzipped or not, and returns the names of its images. */
export async function loadImages(sandbox: SandboxRecord, file: string): Promise<string[]> {
  const task = `importing ${file} as an image archive`;
  const names = importedNames(await runOnNode(sandbox, task, shell(IMPORT_IMAGES), await readArchive(file)));
  if (names.length === 0) {
    throw new UserError(
      `${file} holds no named image for this machine. Save one by name: docker save NAME:TAG`,
    );
  }
  await preferLocalImages(sandbox);
  return names;
}

/** A sandbox that Muster's first release started did not record its Ray. */
export const builtImageOf = ({ rayVersion = FIRST_RAY_VERSION }: SandboxRecord) => rayImage(rayVersion);

/** Gives the built image further names. */
export async function aliasImage(sandbox: SandboxRecord, names: readonly string[]): Promise<void> {
  const built = builtImageOf(sandbox);
  const others = names.map(fullImageName).filter((name) => name !== built);
  const tag = ['ctr', '--namespace', 'k8s.io', 'images', 'tag', '--force', built, ...others];
  if (others.length > 0) await runOnNode(sandbox, 'naming the image', tag);
  await preferLocalImages(sandbox);
}
