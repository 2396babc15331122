// Fault plans. A plan is made for one run, and strikes in every stage of it; `isDue` says in which it must.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXPIRED } from '../support/fault-proxy.ts';
import { folderWith } from '../support/files.ts';

const WATCH_DELAY = 400;
/** A run has a crash at every so many writes of a stage, and as many runs cover them all. */
export const STRIDE = 4;

const writesAnything = ({ actions, updates }) => actions + updates > 0;
export const noFaults = () => ({ name: 'no faults' });

/** Says whether the current stage is asking about this key for the first time. */
function oncePerStage() {
  const seen = new Set();
  return (run, key = '') => seen.size < seen.add(`${run.stage.index} ${key}`).size;
}

/** Write number `ordinal` of a series, in each stage, and every `STRIDE` after it. */
function point({ series, ordinal }) {
  return {
    name: `${series} ${ordinal}`,
    isAt: (write) => write.series === series && write.ordinal % STRIDE === ordinal % STRIDE,
    isDue: (stage) => stage[series] >= ordinal && (series === 'actions' || ordinal === 1),
  };
}

/** The write lands, and the operator dies before it hears so or sends another. */
export function crashAfter(where) {
  const { name, isAt, isDue } = point(where);
  return {
    name: `crash after ${name}`,
    isDue,
    onWrite(run, write) {
      if (!isAt(write)) return undefined;
      run.strike('crash after a write');
      void run.crash();
      return 'lose-answer';
    },
  };
}

/** The operator dies with the write on its way, and it lands only once the successor has done all the work. */
export function lateWrite(where) {
  const { name, isAt, isDue } = point(where);
  const held = [];
  const release = () => held.splice(0).forEach((resolve) => resolve('lose-answer'));
  return {
    name: `late landing of ${name}`,
    isDue,
    // A worker has a random name, so one too many is made, and then removed. Ray refuses a submission that it knows.
    mayRepeat: (what) => what === 'Pod' || what === 'submission',
    onWrite(run, write) {
      if (!isAt(write)) return undefined;
      run.strike('write that lands after its successor');
      void run.crash();
      return new Promise((resolve) => held.push(resolve));
    },
    async afterSettling(run) {
      while (held.length > 0) {
        release();
        await sleep(0);
        await run.until('the late write to land', () => run.proxy.inFlight === 0);
        run.world.changedAt = performance.now();
        await run.settle();
      }
    },
    end: release,
  };
}

/** The same write, whatever name, version or new secret it carries this time. */
const identityOf = ({ method, path, body = '' }) =>
  `${method} ${path} ${body.replaceAll(/"stringData".*|"\d+"|\d{4}-[\d-]+T[\d:.]+Z|-\w{5}"/g, '')}`;

/** Every write meets the fault the first time that it is sent. */
function everyWrite(name, fault) {
  const isFirst = oncePerStage();
  let last;
  return {
    name,
    isDue: writesAnything,
    onWrite(run, write) {
      // A write that quotes its own failure is a new one each time, and would never get through.
      const repeats = last?.path === write.path && write.series === 'updates';
      last = undefined;
      if (!isFirst(run, identityOf(write)) || repeats) return undefined;
      last = write;
      run.strike(name);
      return fault;
    },
  };
}

async function delay(run) {
  run.strike('delayed watch event');
  await sleep(WATCH_DELAY);
}

/** With the watches late too, or they would tell the operator what the answer did not. */
export const lostAnswers = () => ({
  ...everyWrite('lost answer', 'lose-answer'),
  onEvents: () => sleep(WATCH_DELAY),
});

/** Also refuses each distinct read once, from the first stage on. A 409 makes no sense for those. */
export function refusals(status) {
  const fault = { status, headers: { 'retry-after': '0.1' } };
  const isFirst = oncePerStage();
  return {
    ...everyWrite(`answer ${status}`, fault),
    onOther(run, { method, path }) {
      if (status === 409 || method !== 'GET' || run.stage.index < 0 || !isFirst(run, path.split('?')[0]))
        return undefined;
      run.strike(`answer ${status}`);
      return fault;
    },
  };
}

/** Some kinds lag behind the others, which shows the operator a world that never was. */
export const delayedWatches = (which, isLate) => ({
  name: `delayed watches of ${which}`,
  isDue: (_, index) => index === 0,
  onEvents: (run, _lines, { plural }) => (isLate(plural) ? delay(run) : undefined),
});

/** Breaks the watch of each kind once in each stage, in place of an event. */
function brokenWatches(name, breakIt, more = {}) {
  const isFirst = oncePerStage();
  return {
    name,
    isDue: writesAnything,
    onEvents(run, [line], watch) {
      if (line.startsWith('{"type":"BOOKMARK"') || !isFirst(run, watch.plural)) return;
      run.strike(name);
      breakIt(watch, line);
    },
    ...more,
  };
}

export const cutWatches = () =>
  brokenWatches('watch cut mid-line', (watch, line) => watch.end(line.slice(0, line.length / 2)));

export const expiredWatches = () => brokenWatches('watch expired with 410', (watch) => watch.end(EXPIRED));

/** The operator's deadline for a watch is shortened from minutes. */
export const silentWatches = () =>
  brokenWatches('silent watch', (watch) => watch.silence(), {
    timing: { watch: { serverTimeout: 1000, slack: 500 } },
  });

/** The token file is replaced at each stage's first write, and the proxy refuses the old token from then on. */
export function rotatedToken() {
  let token = 'token';
  const tokenFile = join(folderWith({ token }), 'token');
  const isFirst = oncePerStage();
  function authenticate(run, { authorization }) {
    if (authorization === `Bearer ${token}`) return undefined;
    run.strike('rotated token');
    return { status: 401 };
  }
  return {
    name: 'rotated token',
    user: { tokenFile },
    isDue: writesAnything,
    onOther: authenticate,
    onWrite(run, write) {
      if (isFirst(run)) writeFileSync(tokenFile, (token = `token-${run.stage.index}`));
      return authenticate(run, write);
    },
  };
}

const RECREATED = 'resource recreated under its name';

async function recreate(run, whileFinalizing = () => {}) {
  const { world, scenario } = run;
  await run.until('the resource', () => world.one(scenario.kind));
  const { uid } = world.one(scenario.kind).metadata;
  if ((await world.delete(scenario.kind))?.metadata.finalizers) whileFinalizing();
  await run.until('the resource to go', () => world.one(scenario.kind)?.metadata.uid !== uid);
  await scenario.create(world);
  run.strike(RECREATED);
}

const inFirstStage = (name, hooks) => ({
  name,
  isDue: (_, index) => index === 0,
  mayRepeat: (_what, index) => index === 0,
  ...hooks,
});

/** The operator's first action for the old resource lands when the new one is there, unless a finalizer needs it first. */
export function recreatedMidWrite() {
  let acted;
  const created = new Promise((resolve) => (acted = resolve));
  return inFirstStage('recreated during a write', {
    afterAct: () => acted(),
    end: () => acted(),
    onWrite(run, { series, ordinal }) {
      if (run.stage.index > 0 || series !== 'actions' || ordinal > 1) return undefined;
      return new Promise<void>((release) => {
        run.meanwhile(created.then(() => recreate(run, release))).then(release, release);
      });
    },
  });
}

/** The watch misses both the deletion and the creation, so a list shows the same name with another UID. */
export const recreatedUnseen = () =>
  inFirstStage('recreated unseen', {
    async afterSettling(run) {
      if (run.stage.index > 0) return;
      const release = run.proxy.holdWatches(run.scenario.kind.plural);
      const relist = () => {
        run.proxy.endWatches(EXPIRED);
        release();
      };
      await recreate(run, relist);
      relist();
      await run.until('the new resource', () => run.world.one(run.scenario.kind));
      await run.settle();
    },
  });
