import { shellQuote } from '../../../api/names.ts';
import type { Container } from '../../../api/objects.ts';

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
const OPTIONS = [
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
  return ['ssh', ...OPTIONS.flatMap((option) => ['-o', option]), ...(port ? ['-p', port] : [])];
}
