import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { customResourceDefinitions } from '../../src/operator/families.ts';
import { progressOn } from '../../src/sandbox/progress.ts';
import { startSandbox } from '../../src/sandbox/start.ts';
import { flockCrd } from './flock.ts';
import { grantOperatorRole } from './operator-role.ts';

declare module 'vitest' {
  interface ProvidedContext {
    kubeconfig: string;
    /** With only the rights that the chart gives the operator. */
    operatorKubeconfig: string;
    kubectl: string;
    realPods: boolean;
    sandboxDir: string;
    /** Put before a command, runs it in the sandbox's network. */
    inNetwork: string[];
  }
}

/**
 * Starts the sandbox of one vitest project, with no operator, and returns the function that stops it.
 * With MUSTER_TEST_LOGS set to a folder, the logs of its programs are kept there.
 */
export async function provideSandbox(project, options, onStarted = async (_sandbox) => {}) {
  const sandbox = await startSandbox({
    definitions: [...customResourceDefinitions(), flockCrd],
    progress: progressOn(process.stderr),
    apiServerFlags: ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'],
    ...options,
  });
  sandbox.failed.addEventListener('abort', () => console.error(sandbox.failed.reason.message));
  project.provide('kubeconfig', sandbox.kubeconfig);
  project.provide('operatorKubeconfig', await grantOperatorRole(sandbox));
  project.provide('kubectl', sandbox.kubectl);
  project.provide('realPods', sandbox.realPods);
  project.provide('sandboxDir', sandbox.dir);
  project.provide('inNetwork', sandbox.inNetwork);
  await onStarted(sandbox);

  return async () => {
    const { MUSTER_TEST_LOGS } = process.env;
    if (MUSTER_TEST_LOGS) await cp(join(sandbox.dir, 'logs'), MUSTER_TEST_LOGS, { recursive: true });
    await sandbox.stop();
  };
}
