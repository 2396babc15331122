import { connect, createServer, type Socket } from 'node:net';
import { listenOnLoopback } from '../src/sandbox/addresses.ts';

/** A stand-in for distance: passes bytes to and from a port on loopback, half of `roundTrip` late each way. */
export async function delayingRelay(port: number, roundTrip: number) {
  const sockets = new Set<Socket>();
  function forward(from: Socket, to: Socket): void {
    sockets.add(from);
    const later = (act: () => unknown) => setTimeout(act, roundTrip / 2);
    from.on('data', (chunk) => later(() => to.write(chunk)));
    from.on('error', () => {}).on('close', () => later(() => sockets.delete(from) && to.end()));
  }
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port, host: '127.0.0.1', noDelay: true });
    forward(near, far);
    forward(far, near);
  });
  return {
    port: await listenOnLoopback(server),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
