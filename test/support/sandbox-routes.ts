// A route for this process, which an ordinary user cannot add to the kernel: a connection to a simulated
// pod's address arrives at its loopback twin, where a test's stand-in for that pod listens.
import { Socket } from 'node:net';
import { loopbackOf } from '../../src/sandbox/addresses.ts';

// oxlint-disable-next-line typescript/unbound-method -- it is applied to the socket below
const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  // net.connect() passes its arguments as one array.
  const list = Array.isArray(args[0]) ? args[0] : args;
  const host = loopbackOf(list[0]?.host ?? '');
  if (host) list[0] = { ...list[0], host };
  return connect.apply(this, args);
};
