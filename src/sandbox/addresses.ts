import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';

// These exist only inside the sandbox's network namespace, so every sandbox can use the same ones.
export const NODE_NAME = 'sandbox';
export const NODE_ADDRESS = '10.200.0.1';
export const POD_RANGE = '10.244.0.0/16';
export const SERVICE_RANGE = '10.96.0.0/16';
export const API_SERVICE_ADDRESS = '10.96.0.1';

/**
 * Simulated pods and nodes are in the reserved range 240.0.0.0/8, so they are never mistaken for a real
 * machine. Loopback addresses would not do: EndpointSlices and the API server's proxy refuse them.
 */
export const SIMULATED_HOST_ADDRESS = '240.0.0.1';

export function simulatedPodAddress(index: number): string {
  const [subnet, host] = [Math.floor(index / 250), index % 250];
  return `240.${1 + (Math.floor(subnet / 256) % 250)}.${subnet % 256}.${1 + host}`;
}

/** Where a program on this machine listens to answer for a simulated pod; undefined for any other address. */
export function loopbackOf(podAddress: string): string | undefined {
  return /^240(\.\d{1,3}){3}$/.test(podAddress) ? podAddress.replace('240', '127') : undefined;
}

/** Listens on a port that the system picks, and returns it. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}
