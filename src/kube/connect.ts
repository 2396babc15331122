import { Client } from './client.ts';
import { chooseTarget, type TargetChoice } from './kubeconfig.ts';
import type { TransportOptions } from './transport.ts';

/** Reads the configuration only; the first request makes the connection. Close the client when done. */
export function connect(options: TargetChoice & TransportOptions = {}): Client {
  return new Client(chooseTarget(options), options);
}
