import type { Client } from '../kube/client.ts';
import type { Credentials } from './credentials.ts';
import type { Daemons } from './daemons.ts';
import type { Argv } from './programs.ts';

/** What every part of one sandbox is started with. */
export interface Site {
  dir: string;
  /** The API server's port, which is the same inside the sandbox's network and on the host's loopback. */
  port: number;
  credentials: Credentials;
  client: Client;
  daemons: Daemons;
  /** Put before a command, runs it in the sandbox's network. Empty when that is the host's. */
  inNetwork: Argv;
}
