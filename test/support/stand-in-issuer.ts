// A stand-in for cert-manager's controller. Its certificates are real, and it writes the Secrets and status that the real one does.
import 'reflect-metadata';
import { createPrivateKey, KeyObject, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { secrets } from '../../src/api/core-kinds.ts';
import { timestamp } from '../../src/lib/time.ts';
import { certificates, issuers } from '../../src/workloads/ray/cluster/api/children.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const PURPOSES = {
  'server auth': x509.ExtendedKeyUsage.serverAuth,
  'client auth': x509.ExtendedKeyUsage.clientAuth,
};

/** The Secret's keys for a Certificate's spec. `authority` is what an earlier call gave; without one it is self-signed. */
export async function issue(
  { commonName = 'leaf', isCA = false, dnsNames = [], ipAddresses = [], usages = [] },
  authority?,
) {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const signer = authority && createPrivateKey(authority['tls.key']).export({ type: 'pkcs8', format: 'der' });
  const names = [
    ...dnsNames.map((value) => ({ type: 'dns', value })),
    ...ipAddresses.map((value) => ({ type: 'ip', value })),
  ];
  const purposes = usages.flatMap((usage) => PURPOSES[usage] ?? []);
  const certificate = await x509.X509CertificateGenerator.create({
    subject: `CN=${commonName}`,
    issuer: authority ? new x509.X509Certificate(authority['tls.crt']).subject : `CN=${commonName}`,
    notBefore: new Date(Date.now() - 60_000),
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: signer
      ? await webcrypto.subtle.importKey('pkcs8', signer, ALGORITHM, false, ['sign'])
      : keys.privateKey,
    extensions: [
      new x509.BasicConstraintsExtension(isCA, undefined, true),
      ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
      ...(purposes.length > 0 ? [new x509.ExtendedKeyUsageExtension(purposes)] : []),
    ],
  });
  const pem = `${certificate.toString('pem')}\n`;
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { 'tls.crt': pem, 'tls.key': key, 'ca.crt': authority?.['tls.crt'] ?? pem };
}

/** Issues each Certificate of a test bed whose spec has changed, if its Issuer is ready to. */
export async function issueAll(bed) {
  for (const { metadata, spec, status } of await bed.list(certificates)) {
    if (status?.conditions[0].observedGeneration === metadata.generation) continue;
    const issuer = await bed.get(issuers, spec.issuerRef.name);
    const signing = issuer?.spec.ca && (await bed.get(secrets, issuer.spec.ca.secretName));
    if (!issuer?.spec.selfSigned && !signing) continue;
    const decoded = signing && Object.entries(signing.data).map(([key, value]) => [key, atob(value)]);
    const stringData = await issue(spec, decoded && Object.fromEntries(decoded));
    const annotations = { 'cert-manager.io/certificate-name': metadata.name };
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: spec.secretName, annotations },
      stringData,
    };
    await ((await bed.get(secrets, spec.secretName))
      ? bed.patch(secrets, spec.secretName, secret)
      : bed.create(secret));
    const ready = { type: 'Ready', status: 'True', observedGeneration: metadata.generation };
    const notAfter = timestamp(new x509.X509Certificate(stringData['tls.crt']).notAfter.getTime());
    await bed.patch(
      certificates,
      metadata.name,
      { status: { conditions: [ready], notAfter } },
      { subresource: 'status' },
    );
  }
}
