// What is really in the cluster, from watches of the test's own that pass through no proxy.
import { setMaxListeners } from 'node:events';
import { inject, onTestFinished } from 'vitest';
import * as core from '../../src/api/core-kinds.ts';
import { connect } from '../../src/kube/client.ts';
import { watch } from '../../src/kube/watch.ts';
import { FAMILIES } from '../../src/operator/families.ts';

const CUSTOM_KINDS = FAMILIES.flatMap(({ definitions }) => definitions.map(({ kind }) => kind));
const KINDS = [
  core.pods,
  core.services,
  core.configMaps,
  core.secrets,
  core.serviceAccounts,
  core.roles,
  core.roleBindings,
  core.jobs,
  core.controllerRevisions,
  core.nodes,
  ...CUSTOM_KINDS,
];

export const isCustom = (object) => CUSTOM_KINDS.some(({ kind }) => kind === object.kind);

export const kindOfObject = (object) => ({
  ...KINDS.find(({ kind }) => kind === object.kind),
  version: object.apiVersion.split('/').at(-1),
});

/** A run's objects are in its namespace or, if they have none, begin with that namespace's name. */
const homeOf = ({ metadata }) => metadata.namespace ?? /^chaos-[\da-f]+/.exec(metadata.name)?.[0];

/** One set of watches for all the runs of a test. */
export async function mirrorCluster() {
  const client = connect({ kubeconfig: inject('kubeconfig') });
  const ending = new AbortController();
  setMaxListeners(0, ending.signal);
  onTestFinished(() => {
    ending.abort();
    client.close();
  });
  const followers = new Map();

  function note(object, isGone = false) {
    const follower = followers.get(homeOf(object));
    if (!follower) return;
    const { objects, onChange } = follower;
    const isNew = !objects.has(object.metadata.uid);
    if (isGone) objects.delete(object.metadata.uid);
    else objects.set(object.metadata.uid, object);
    onChange(object, { isNew, isGone });
  }

  function relist({ kind }, all) {
    const present = new Set(all.map(({ metadata }) => metadata.uid));
    for (const { objects } of followers.values()) {
      for (const [uid, object] of objects) if (object.kind === kind && !present.has(uid)) note(object, true);
    }
    for (const object of all) note(object);
  }

  const follow = (kind) =>
    new Promise<void>((resolve) => {
      const options = { signal: ending.signal, timing: { maxRetry: 500 } };
      void watch(client, kind, options, {
        listed: (all) => (relist(kind, all), resolve()),
        changed: (object) => note(object),
        deleted: (object) => note(object, true),
      });
    });
  await Promise.all(KINDS.map(follow));

  return {
    client,
    /** Returns the namespace's objects by UID, which are kept current until `unfollow`. */
    follow(namespace, onChange) {
      const objects = new Map();
      followers.set(namespace, { objects, onChange });
      return objects;
    },
    unfollow: (namespace) => followers.delete(namespace),
  };
}
