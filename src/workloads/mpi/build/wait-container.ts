// The launcher's pod must exist from the start, or a gang that counts it would never be placed. So mpirun is delayed
// instead, by an init container that tries each worker the way mpirun will.
import { annotationOf, type Container, type PodSpec } from '../../../api/objects.ts';
import { literal } from '../../../common/pods/edit.ts';
import { ANNOTATIONS, launcherName } from '../names.ts';
import type { Desired } from '../validate.ts';
import { HOSTFILE } from './base.ts';

export const WAIT_CONTAINER = 'wait-for-workers';
/** The line of discover_hosts.sh that ends the wait. A key of its own would not reach a volume that lists its keys. */
export const GO_ON = '# go on';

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

/**
 * Appends the init container, unless there is nothing to wait for or the job opts out. Call it last, since it copies
 * from `main`. The kubelet expands `$(NAME)` in `reach.command`.
 */
export function addWaitContainer(
  desired: Desired,
  spec: PodSpec,
  main: Container,
  reach: { command: string[]; atOnce: number },
): void {
  if (desired.workerCount === 0 || annotationOf(desired.job, ANNOTATIONS.wait) === 'false') return;
  const { image, imagePullPolicy, env, envFrom, volumeMounts, resources, securityContext } = main;
  const script = `at_once=${reach.atOnce}\n${SCRIPT}`;
  const command = ['/bin/sh', '-c', script, WAIT_CONTAINER, HOSTFILE, launcherName(desired)]
    .map(literal)
    .concat(reach.command);
  const inherited = { image, imagePullPolicy, env, envFrom, volumeMounts, resources, securityContext };
  spec.initContainers = [...(spec.initContainers ?? []), { name: WAIT_CONTAINER, command, ...inherited }];
}
