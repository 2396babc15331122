// The launcher's pod must exist from the start, or a gang that counts it would never be placed. So mpirun is delayed
// instead, by an init container that tries each worker the way mpirun will.
import { shellQuote } from '../../../api/names.ts';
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
 * Of a launcher that is among the hosts, only the name must resolve. Not every `sleep` takes a fraction.
 */
const SCRIPT = `hostfile=$1 launcher=$2
shift 2
trap 'exit 143' TERM INT
command -v "$1" >/dev/null || { echo "not waiting: the image has no $1"; exit 0; }
read_hosts() { echo "$also"; while IFS=': ' read -r host _; do echo "$host"; done <"$hostfile"; }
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
    told=$answer tries=$((tries + 1))
    { [ $tries -le 20 ] && sleep 0.25 2>/dev/null; } || sleep 1
  done
}
hosts=none tries=0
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
 * from `main`. The kubelet expands `$(NAME)` in `reach.command`. `reach.also` is a host beside the hostfile's.
 */
export function addWaitContainer(
  desired: Desired,
  spec: PodSpec,
  main: Container,
  reach: { command: string[]; atOnce: number; also?: string },
): void {
  if (desired.workerCount === 0 || annotationOf(desired.job, ANNOTATIONS.wait) === 'false') return;
  const { image, imagePullPolicy, env, envFrom, volumeMounts, resources, securityContext } = main;
  const script = `at_once=${reach.atOnce} also=${shellQuote(reach.also ?? '')}\n${SCRIPT}`;
  const command = ['/bin/sh', '-c', script, WAIT_CONTAINER, HOSTFILE, launcherName(desired)]
    .map(literal)
    .concat(reach.command);
  const inherited = { image, imagePullPolicy, env, envFrom, volumeMounts, resources, securityContext };
  spec.initContainers = [...(spec.initContainers ?? []), { name: WAIT_CONTAINER, command, ...inherited }];
}

/** A number, or a variable in the shell's or the kubelet's spelling. */
const PORT = String.raw`["'\\]{0,5}(\d{1,5}\b|\$[{(]?\w+(?::?[-=]\d{1,5})?)`;
const PORT_FLAG = String.raw`(?:-p ?|\bPort[ =])${PORT}`;

/** How mpirun, mpiexec, deepspeed and horovodrun are told of a port that is not in the image's ssh_config. */
const LAUNCHER_PORTS = [
  String.raw`(?:plm_[rs]sh_(?:args|agent)|(?:exec|extra)[-_]args)[ =](?:["'\\]{1,5}[^"']{0,200}?)?${PORT_FLAG}`,
  `--ssh[-_]port[ =]${PORT}`,
  String.raw`\bhorovodrun(?: -\S+(?: [^-\s]\S*)?){0,50}? -p ${PORT}`,
].map((source) => new RegExp(source, 'i'));
const WORKER_PORTS = [new RegExp(String.raw`\bsshd [^;&|\n]{0,200}?${PORT_FLAG}`)];

/** It only ever runs `true`, so it need not check host keys. */
const SSH_OPTIONS = [
  'BatchMode=yes',
  'ConnectTimeout=5',
  'StrictHostKeyChecking=no',
  'UserKnownHostsFile=/dev/null',
];

/** The port that a container names: a number, or `$(NAME)` if only its kubelet can know. */
function portIn(
  { command, args, env = [], envFrom }: Container,
  patterns: readonly RegExp[],
): string | undefined {
  const lines = [
    [...(command ?? []), ...(args ?? [])].map(shellQuote).join(' '),
    ...env.map(({ name, value }) => `${name}=${shellQuote(value ?? '')}`),
  ];
  const [port] = lines.flatMap((line) => patterns.flatMap((pattern) => pattern.exec(line)?.[1] ?? []));
  const [, name, fallback] = /^\$[{(]?(\w+)\D*(\d+)?/.exec(port ?? '') ?? [];
  if (!name) return port;
  const assigned = new RegExp(String.raw`\b${name}=["'\\]{0,5}(\d{1,5})\b`).exec(lines.join('\n'))?.[1];
  const isSet = env.some((variable) => variable.name === name);
  return assigned ?? (isSet ? undefined : fallback) ?? (isSet || envFrom?.length ? `$(${name})` : undefined);
}

/** The command that reaches a worker the way this launcher will. A script may hide the port, which the worker then shows. */
export function sshCommand(launcher: Container, worker: Container = { name: '' }): string[] {
  const ofWorker = [
    portIn(worker, WORKER_PORTS),
    worker.ports?.find(({ name }) => name === 'ssh')?.containerPort,
  ];
  const port =
    portIn(launcher, LAUNCHER_PORTS) ??
    ofWorker.map(String).find((each) => /^\d+$/.test(each)) ??
    (launcher.env?.some(({ name }) => name === 'SSH_PORT') ? '$(SSH_PORT)' : undefined);
  return ['ssh', ...SSH_OPTIONS.flatMap((option) => ['-o', option]), ...(port ? ['-p', port] : [])];
}
