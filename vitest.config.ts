import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;
/** Tests of the commands that start a sandbox themselves. */
const STANDALONE = 'test/pods/standalone/**/*.test.ts';
/** Controller tests that change what all share: CRDs, nodes, webhooks. */
const ALONE = 'test/controllers/**/*.alone.test.ts';
const BROWSER_DEMO = 'test/browser/demo.test.ts';

/** Its files share one sandbox. Run one such project at a time, as the Makefile does. */
function onSandbox(name: string, sandbox: 'simulated' | 'real', timeout: number, more = {}) {
  return {
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      exclude: [STANDALONE],
      globalSetup: `test/support/sandbox-${sandbox}.ts`,
      setupFiles: sandbox === 'simulated' ? ['test/support/sandbox-routes.ts'] : [],
      fileParallelism: false,
      testTimeout: timeout,
      hookTimeout: timeout,
      ...more,
    },
  };
}

export default defineConfig({
  test: {
    teardownTimeout: MINUTE,
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          testTimeout: 2 * MINUTE,
          // Loading the source once a worker, not once a file, saves a third of the time.
          isolate: false,
          maxWorkers: '100%',
          sequence: { groupOrder: 2 },
        },
      },
      // These mostly wait, so more of them run at once than there may be cores.
      onSandbox('controllers', 'simulated', 2 * MINUTE, {
        exclude: [ALONE],
        fileParallelism: true,
        maxWorkers: 4,
        sequence: { groupOrder: 1 },
      }),
      onSandbox('alone', 'simulated', 2 * MINUTE, { include: [ALONE] }),
      {
        test: { name: 'standalone', include: [STANDALONE], fileParallelism: false, testTimeout: 8 * MINUTE },
      },
      onSandbox('chaos', 'simulated', 20 * MINUTE, { globalSetup: 'test/chaos/sandbox.ts' }),
      {
        test: {
          name: 'upgrade',
          include: ['test/upgrade/*.test.ts'],
          fileParallelism: false,
          testTimeout: 10 * MINUTE,
          hookTimeout: 10 * MINUTE,
        },
      },
      onSandbox('browser', 'simulated', 2 * MINUTE, {
        globalSetup: 'test/browser/sandbox.ts',
        exclude: [BROWSER_DEMO],
      }),
      { test: { name: 'browser-demo', include: [BROWSER_DEMO], testTimeout: 4 * MINUTE } },
      onSandbox('long', 'simulated', 10 * MINUTE),
      // With more at once on two cores, Ray's agent can start so late that the raylet gives up.
      onSandbox('e2e', 'real', 15 * MINUTE, {
        fileParallelism: true,
        maxWorkers: 2,
        sequence: { groupOrder: 3 },
      }),
      {
        test: {
          name: 'install',
          include: ['test/install/*.test.ts'],
          testTimeout: 8 * MINUTE,
          hookTimeout: 8 * MINUTE,
        },
      },
    ],
  },
});
