// Where the attempt's dashboard is: for the operator, and for the submitter and users.
import { isRunning } from '../../../common/pods/state.ts';
import type { Endpoint } from '../../../plan/probe.ts';
import { containersOf, namedPort } from '../cluster/groups.ts';
import { DASHBOARD_PORT, dashboardEndpoint, findHeadService } from '../cluster/head.ts';
import type { StoredClusterSpec } from '../cluster/schema.ts';
import { serviceHost } from '../names.ts';
import type { ClusterDraft } from './blueprint.ts';
import type { Observed } from './observe.ts';

export function dashboardPort({ headGroupSpec: { template, rayStartParams } }: StoredClusterSpec): number {
  const configured = Number(rayStartParams?.['dashboard-port']) || DASHBOARD_PORT;
  return namedPort(containersOf(template)[0], 'dashboard') ?? configured;
}

export function dashboardOf({ cluster, head }: Observed): Endpoint | undefined {
  return cluster && head && isRunning(head) ? dashboardEndpoint(cluster, head) : undefined;
}

/** Host and port, with no scheme. */
export function dashboardUrl(
  { job, cluster, seen, settings }: Observed,
  { metadata, spec }: ClusterDraft,
): string {
  const service = cluster && findHeadService(cluster, seen);
  const name =
    service?.metadata.name ?? (spec.headGroupSpec.headService?.metadata?.name || `${metadata.name}-head-svc`);
  const port = service?.spec?.ports?.find((each) => each.name === 'dashboard')?.port ?? dashboardPort(spec);
  return `${serviceHost(name, job.metadata.namespace, settings.clusterDomain)}:${port}`;
}
