// Loaded into `muster run` before its own code. Answers each message with what the process holds after a collection.
import { createHook } from 'node:async_hooks';
import { readdirSync, readlinkSync } from 'node:fs';
import { getHeapSpaceStatistics } from 'node:v8';

// Node's own list of active resources leaves out the timers that do not keep the process alive.
const timers = new Set();
createHook({
  init(id, type) {
    if (type === 'Timeout') timers.add(id);
  },
  destroy: (id) => void timers.delete(id),
}).enable();

function isSocket(descriptor) {
  try {
    return readlinkSync(`/proc/self/fd/${descriptor}`).startsWith('socket:');
  } catch {
    return false;
  }
}

process.on('message', () => {
  globalThis.gc();
  globalThis.gc();
  // Compiled code grows for as long as the compiler finds work, and holds no data.
  const data = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith('code'));
  const heap = data.reduce((sum, { space_used_size }) => sum + space_used_size, 0);
  process.send({
    heapKiB: Math.round((heap + process.memoryUsage().external) / 1024),
    sockets: readdirSync('/proc/self/fd').filter(isSocket).length,
    timers: timers.size,
  });
});
