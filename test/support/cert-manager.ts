import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inject, onTestFinished } from 'vitest';
import { testBed } from './cluster.ts';
import { schemalessCrd, useCrds } from './crds.ts';
import { runPeer } from './peer.ts';
import { issueAll } from './stand-in-issuer.ts';
import { readManifests } from './upstream.ts';

const { MUSTER_CERT_MANAGER: PROGRAM, MUSTER_CERT_MANAGER_SOURCE: SOURCE } = process.env;

export const ISSUER = PROGRAM && SOURCE ? 'cert-manager' : 'a stand-in for cert-manager';

function crds() {
  if (!SOURCE)
    return ['Certificate', 'Issuer'].map((kind) =>
      schemalessCrd('cert-manager.io', { kind, plural: `${kind.toLowerCase()}s` }),
    );
  const folder = join(SOURCE, 'deploy/crds');
  return readdirSync(folder).flatMap((file) =>
    file.endsWith('.yaml') ? readManifests(join(folder, file)) : [],
  );
}

/** A test bed whose Certificates get issued. */
export async function certManagerBed(options?) {
  await useCrds(...crds());
  const bed = await testBed(options);
  if (PROGRAM && SOURCE) {
    runPeer([
      PROGRAM,
      `--kubeconfig=${inject('kubeconfig')}`,
      `--namespace=${bed.namespace}`,
      '--leader-elect=false',
      '--controllers=*,-orders,-challenges',
      '--metrics-listen-address=127.0.0.1:0',
      '--internal-healthz-listen-address=127.0.0.1:0',
    ]);
    return bed;
  }
  const stop = new AbortController();
  const issuing = (async () => {
    while (!stop.signal.aborted)
      await issueAll(bed)
        .catch(console.error)
        .then(() => sleep(300));
  })();
  onTestFinished(async () => {
    stop.abort();
    await issuing;
  });
  return bed;
}
