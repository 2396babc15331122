// The launcher's pod must exist from the start, or a gang that counts it would never be placed. So it is mpirun that
// is held back, by an init container that tries each worker the way mpirun will.
import { findCondition } from '../../api/conditions.ts';
import { annotationOf, type Container, type Pod, type PodSpec } from '../../api/objects.ts';
import { literal } from '../../common/pods/edit.ts';
import { isReady } from '../../common/pods/state.ts';
import { MINUTE, parseTimestamp } from '../../lib/time.ts';
import { type Blueprint, launcherMentions } from './blueprint.ts';
import { ANNOTATIONS, launcherName } from './names.ts';
import type { Run } from './runtime.ts';
import { HOSTFILE } from './templates.ts';

export const WAIT_CONTAINER = 'wait-for-workers';
/** The line of discover_hosts.sh that ends the wait. A key of its own would not reach a volume that lists its keys. */
export const GO_ON = '# go on';
export const GO_ON_ANNOTATION = 'muster.dev/wait-ended';

/** Beyond DNS's memory of a name that did not exist, and a slow sshd. */
const REACHABLE_WITHIN = 2 * MINUTE;
/** Beyond a new node and a large image. A job may be elastic in a script that Muster cannot see. */
const READY_WITHIN = 30 * MINUTE;

/**
 * Takes the hostfile, the launcher's own name, and the command that runs something on a host. The hostfile is read
 * again as the job scales. An sshd that refuses the key is listening, and the launcher's entrypoint may yet set it up.
 * Of a launcher that is among the hosts, only the name must resolve.
 */
const SCRIPT = `hostfile=$1 launcher=$2
shift 2
trap 'exit 143' TERM INT
command -v "$1" >/dev/null || { echo "not waiting: the image has no $1"; exit 0; }
read_hosts() { while IFS=': ' read -r host _; do echo "$host"; done <"$hostfile"; }
is_over() {
  while read -r line; do [ "$line" != '${GO_ON}' ] || return 0; done <"\${hostfile%/*}/discover_hosts.sh"
  return 1
}
await() {
  until is_over || answer=$("$@" "$host" true 2>&1 </dev/null); do
    case $host:$answer in
      *'not resolve'*) ;;
      "$launcher".* | *'Permission denied ('*) return ;;
    esac
    [ "$(read_hosts)" = "$hosts" ] || return
    [ "$answer" = "$told" ] || echo "waiting for $host: $answer"
    told=$answer
    sleep 1
  done
}
hosts=none
until [ "$(read_hosts)" = "$hosts" ]; do
  hosts=$(read_hosts) started=0
  for host in $hosts; do
    [ "$host" != "$launcher" ] || continue
    await "$@" &
    started=$((started + 1))
    [ $((started % at_once)) != 0 ] || wait
  done
  wait
done
if is_over; then echo 'warning: going on without having reached every worker'; else echo 'all workers are reachable'; fi`;

/** Appends the init container, unless there is nothing to wait for or the job opts out. Call it last. The kubelet expands `$(NAME)` in `reach.command`. */
export function holdBack(
  job: Blueprint,
  spec: PodSpec,
  main: Container,
  reach: { command: string[]; atOnce: number },
): void {
  if (job.worker.replicas === 0 || annotationOf(job.resource, ANNOTATIONS.wait) === 'false') return;
  const { image, imagePullPolicy, env, envFrom, volumeMounts, resources, securityContext } = main;
  const script = `at_once=${reach.atOnce}\n${SCRIPT}`;
  const command = ['/bin/sh', '-c', script, WAIT_CONTAINER, HOSTFILE, launcherName(job)]
    .map(literal)
    .concat(reach.command);
  const inherited = { image, imagePullPolicy, env, envFrom, volumeMounts, resources, securityContext };
  spec.initContainers = [...(spec.initContainers ?? []), { name: WAIT_CONTAINER, command, ...inherited }];
}

/** Since when a launcher has been trying to reach its workers, if it is. */
export function heldSince(launcher: Pod): number | undefined {
  const status = launcher.status?.initContainerStatuses?.find(({ name }) => name === WAIT_CONTAINER);
  return parseTimestamp(status?.state?.running?.startedAt);
}

/**
 * When a launcher that is held back is told to go on. Its own command may reach workers that the init container cannot,
 * as in a service mesh, and an elastic job needs only some of them.
 */
export function waitOf({ job, members, seen }: Run) {
  const launcher = members.launchers.find(heldSince);
  const ready = [...members.workers.values()].filter(isReady);
  if (!launcher || ready.length === 0) return undefined;
  const hasAll = ready.length === job.worker.replicas;
  if (!hasAll && annotationOf(job.resource, ANNOTATIONS.wait) === 'true') return undefined;
  const readyAt = (pod: Pod) =>
    parseTimestamp(findCondition(pod.status?.conditions, 'Ready')?.lastTransitionTime);
  const since = ready.reduce((latest, pod) => Math.max(latest, readyAt(pod) ?? 0), heldSince(launcher) ?? 0);
  const isElastic = launcherMentions(job, /discover_hosts\.sh|--host-discovery-script/);
  const limit = hasAll || isElastic ? REACHABLE_WITHIN : READY_WITHIN;
  const warning =
    `${ready.length} of ${job.worker.replicas} workers have been ready for ${limit / MINUTE} minutes, so pod ${launcher.metadata.name} ` +
    `goes on without having reached them all; the annotation ${ANNOTATIONS.wait}: "false" skips this wait`;
  return { launcher, endsAt: since + limit, isOver: seen.now >= since + limit, warning };
}
