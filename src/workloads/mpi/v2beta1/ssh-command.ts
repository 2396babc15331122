import { shellQuote } from '../../../model/names.ts';
import type { Container } from '../../../model/objects.ts';

/** How mpirun, mpiexec, deepspeed and horovodrun are told of a port that is not in the image's ssh_config. */
const PORT_OPTIONS = [
  /(?:plm_[rs]sh_(?:args|agent)|(?:exec|extra)[-_]args)[ =](?:["'\\]{1,5}[^"']{0,200}?)?(?:-p ?|\bPort[ =])(\d{1,5})\b/i,
  /--ssh[-_]port[ =](\d{1,5})\b/,
  /\bhorovodrun(?: -\S+(?: [^-\s]\S*)?){0,50}? -p (\d{1,5})\b/,
];

/** It only ever runs `true`, so a host's key is nothing to it. */
const OPTIONS = [
  'BatchMode=yes',
  'ConnectTimeout=5',
  'StrictHostKeyChecking=no',
  'UserKnownHostsFile=/dev/null',
];

/** The command that reaches a worker the way this launcher will. */
export function sshCommand({ command, args, env }: Container): string[] {
  const lines = [
    [...(command ?? []), ...(args ?? [])].map(shellQuote).join(' '),
    ...(env ?? []).map(({ name, value }) => `${name}=${shellQuote(value ?? '')}`),
  ];
  const [port] = lines.flatMap((line) => PORT_OPTIONS.flatMap((option) => option.exec(line)?.[1] ?? []));
  return ['ssh', ...OPTIONS.flatMap((option) => ['-o', option]), ...(port ? ['-p', port] : [])];
}
