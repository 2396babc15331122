// The launcher's pod must exist from the start, or a gang that counts it would never be placed. So it is mpirun that
// is held back, by an init container that tries each worker the way mpirun will.
import { annotationOf, type Container, type Pod, type PodSpec } from '../../model/objects.ts';
import { parseTimestamp } from '../../model/time.ts';
import { literal } from '../../pods/edit.ts';
import type { Blueprint } from './blueprint.ts';
import { ANNOTATIONS, launcherName } from './names.ts';
import { HOSTFILE } from './templates.ts';

export const WAIT_CONTAINER = 'wait-for-workers';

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
await() {
  until answer=$("$@" "$host" true 2>&1 </dev/null); do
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
echo 'all workers are reachable'`;

/** Appends the init container, unless there is nothing to wait for or the job opts out. Call it last. */
export function holdBack(
  job: Blueprint,
  spec: PodSpec,
  main: Container,
  reach: { command: string[]; atOnce: number },
): void {
  if (job.worker.replicas === 0 || annotationOf(job.resource, ANNOTATIONS.wait) === 'false') return;
  const { image, imagePullPolicy, env, envFrom, volumeMounts, resources, securityContext } = main;
  const script = `at_once=${reach.atOnce}\n${SCRIPT}`;
  const command = [
    '/bin/sh',
    '-c',
    script,
    WAIT_CONTAINER,
    HOSTFILE,
    launcherName(job),
    ...reach.command,
  ].map(literal);
  const inherited = { image, imagePullPolicy, env, envFrom, volumeMounts, resources, securityContext };
  spec.initContainers = [...(spec.initContainers ?? []), { name: WAIT_CONTAINER, command, ...inherited }];
}

/** Since when a launcher has been trying to reach its workers, if it is. */
export function heldSince(launcher: Pod): number | undefined {
  const status = launcher.status?.initContainerStatuses?.find(({ name }) => name === WAIT_CONTAINER);
  return parseTimestamp(status?.state?.running?.startedAt);
}
