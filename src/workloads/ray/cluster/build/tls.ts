// What mutual TLS adds to a pod. The certificates themselves are in ../plan/certificates.ts.
import { shellQuote } from '../../../../api/names.ts';
import type { Container, PodTemplate } from '../../../../api/objects.ts';
import { appendEnv, envFromField, envOf, mount } from '../../../../common/pods/edit.ts';
import type { NodeType } from '../../names.ts';
import { PYTHON } from '../../settings.ts';
import type { RayClusterSpec } from '../api/index.ts';
import { rayContainer } from '../spec.ts';
import type { RayNode } from './templates.ts';
import { waitingContainer } from './waiting.ts';

export const TLS_VOLUME = 'ray-tls';
export const TLS_PATH = '/etc/ray/tls';
export const TLS_CONTAINER = 'wait-for-tls-ip-san';
export const TLS_ENV = envOf({
  RAY_USE_TLS: 1,
  RAY_TLS_SERVER_CERT: `${TLS_PATH}/tls.crt`,
  RAY_TLS_SERVER_KEY: `${TLS_PATH}/tls.key`,
  RAY_TLS_CA_CERT: `${TLS_PATH}/ca.crt`,
});

/** In a certificate, an address is the tag 0x87, its length and its bytes. Finding those needs no openssl in the image. */
const HAS_ADDRESS = `
import binascii, socket, sys
path, ip = sys.argv[1:]
address = socket.inet_pton(socket.AF_INET6 if ":" in ip else socket.AF_INET, ip)
certificate = binascii.a2b_base64(open(path).read().split("-----")[2])
sys.exit(bytes([0x87, len(address)]) + address not in certificate)
`;

export const usesTls = ({ tlsOptions }: Pick<RayClusterSpec, 'tlsOptions'>) => tlsOptions?.enabled === true;

export const tlsSecretName = (cluster: string, type: NodeType) => `ray-${type}-secret-${cluster}`;

/** Call it last. `clients` are the added containers that talk to Ray. */
export function addTls(template: PodTemplate, node: RayNode, clients: readonly Container[]): void {
  const { cluster, type, settings } = node;
  if (!usesTls(cluster.spec)) return;
  const ray = rayContainer(template);
  // Ray reads its certificate once, and nodes check each other's by address.
  const wait = waitingContainer(ray, settings, {
    name: TLS_CONTAINER,
    until: `${PYTHON} -Sc ${shellQuote(HAS_ADDRESS)} ${TLS_PATH}/tls.crt "$POD_IP"`,
    message: 'Waiting for a certificate that lists $POD_IP.',
  });
  appendEnv(wait, envFromField('POD_IP', 'status.podIP'));
  template.spec.initContainers = [wait, ...(template.spec.initContainers ?? [])];

  const volume = { name: TLS_VOLUME, secret: { secretName: tlsSecretName(cluster.metadata.name, type) } };
  for (const container of [wait, ray, ...clients])
    mount(template.spec, container, volume, { mountPath: TLS_PATH, readOnly: true });
  for (const container of [ray, ...clients]) appendEnv(container, ...TLS_ENV);
}
