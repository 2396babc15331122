// A client pod's replacement is a new object, so the rollout keeps its accounts by owner rather than by pod.
import { controllerOf, oldestFirst, type Pod } from '../../../api/objects.ts';
import { isAvailable } from '../../../common/pods/state.ts';
import { type Action, annotate } from '../../../plan/actions.ts';
import { waiting } from '../../../plan/cause.ts';
import type { Seen } from '../../../plan/seen.ts';
import { type Workload, workloads } from '../api/workload.ts';
import { type Allotment, allotmentKey, allotmentOf, allotmentsOf } from '../client/allotment.ts';
import { workloadNameOf } from '../client/pods.ts';
import { configOfPod, type Ledger, presumedBatch } from '../ledger.ts';
import { type Estate, isSkipped, podTarget, type Target } from './component.ts';
import { missedByWebhook, vacanciesOf } from './replacements.ts';

export type ClientTarget = Target & { brood?: Brood };

/** The count comes from an annotation that a workload's users can edit. One is enough to hold the batch. */
const MAX_VACANCIES_LISTED = 100;

interface Members {
  workload: Workload;
  owner: Allotment['owner'];
  pods: Pod[];
}

/** The client pods of one owner. */
export class Brood {
  readonly key: string;
  /** Its pods, and the replacements that the open batch still waits for. */
  readonly targets: ClientTarget[];
  /** To be evicted now, and when more will be. */
  readonly evictions: { due: Pod[]; nextAt?: number };
  readonly #members: Members;
  readonly #ledger: Ledger;
  readonly #allotment: Allotment | undefined;
  readonly #outdated: Pod[];
  /** How many of its targets the open batch has admitted. */
  readonly #added: number;

  constructor(members: Members, ledger: Ledger, seen: Seen) {
    const { workload, owner, pods } = members;
    this.key = allotmentKey(owner);
    this.#members = members;
    this.#ledger = ledger;
    this.#allotment = allotmentOf(workload, owner);
    const move = this.#allotment?.move?.to === ledger.target ? this.#allotment.move : undefined;
    const open = ledger.open !== undefined && move?.batch === ledger.lastBatch ? move : undefined;
    this.#added = open?.added ?? 0;

    const isCurrent = (pod: Pod) => configOfPod(pod, ledger) === ledger.target;
    const current = pods.sort(oldestFirst).filter(isCurrent);
    this.#outdated = pods.filter((pod) => !isCurrent(pod));
    const owed = open && !isSkipped(workload) ? Math.max(open.count - current.length, 0) : 0;
    const vacancies = open && owed > 0 ? Math.min(vacanciesOf(members, open.of, seen), owed) : 0;
    const admitted = this.#outdated
      .filter((pod) => !isSkipped(pod))
      .sort((a, b) => Number(isAvailable(a)) - Number(isAvailable(b)))
      .slice(0, owed - vacancies);
    const missed = missedByWebhook(members, vacancies, ledger.lastBatch, seen);
    this.evictions = { ...missed, due: [...admitted, ...missed.due] };

    // A new owner starts on the entry config. One that has the target otherwise was admitted, and has lost the record.
    const wasAdmitted = ledger.entry !== ledger.target || this.isBehind;
    const batch = this.#allotment?.move?.batch ?? (wasAdmitted ? presumedBatch(ledger.target, ledger) : 0);
    const earlier = open ? open.count - open.added : 0;
    const isAdmitted = new Set(admitted);
    const why = waiting(
      'ReplacementMissing',
      `${owner.kind} ${owner.name} has not replaced an evicted pod with a client`,
    );
    const awaited = { config: ledger.target, batch, ready: false, skipped: false };
    this.targets = [
      ...current.map((pod, index) => this.#asItRuns(pod, index < earlier ? batch - 1 : batch)),
      ...this.#outdated.map((pod) =>
        isAdmitted.has(pod) ? { ...awaited, object: pod } : this.#asItRuns(pod, 0),
      ),
      ...Array.from({ length: Math.min(vacancies, MAX_VACANCIES_LISTED) }, () => ({
        ...awaited,
        object: workload,
        why,
      })),
    ];
  }

  get isBehind(): boolean {
    return this.#outdated.length > 0;
  }

  /** Lets `more` of its pods have the new config. They are evicted once this is saved, where the webhook reads it. */
  admit(more: number, batch: number): Action {
    const to = this.#ledger.target;
    const [count, of] = [
      this.targets.filter(({ config }) => config === to).length + more,
      this.targets.length,
    ];
    const move = { to, count, of, added: this.#added + more, batch };
    return this.#save({ from: count >= of ? to : this.#earlierConfig(), move });
  }

  /** Notes the config that its pods have, so that one which is lost before its batch comes back the same. */
  pin(): Action | undefined {
    return this.isBehind && !this.#allotment ? this.#save({ from: this.#earlierConfig() }) : undefined;
  }

  #asItRuns(pod: Pod, batch: number): ClientTarget {
    const target = podTarget(pod, configOfPod(pod, this.#ledger), this.#ledger);
    return { ...target, brood: this, batch, skipped: target.skipped || isSkipped(this.#members.workload) };
  }

  #earlierConfig(): string {
    const [oldest] = this.#outdated;
    return this.#allotment?.from ?? (oldest ? configOfPod(oldest, this.#ledger) : this.#ledger.entry);
  }

  #save(allotment: Omit<Allotment, 'owner'>): Action {
    const { workload, owner } = this.#members;
    const text = JSON.stringify({
      on: workload.metadata.uid,
      owner: { kind: owner.kind, name: owner.name, uid: owner.uid },
      ...allotment,
    });
    return annotate(workloads, workload, { [this.key]: text });
  }
}

/** Strays are the pods that may not be evicted, or that have no workload to keep their account on. */
export function broodsOf(clients: readonly Pod[], { workloads: ours, seen }: Estate, ledger: Ledger) {
  const found = new Map<string, Members>();
  const podsOf = (workload: Workload, owner: Members['owner']) => {
    const key = `${workload.metadata.uid}/${owner.uid}`;
    const members = found.get(key) ?? { workload, owner, pods: [] };
    found.set(key, members);
    return members.pods;
  };
  for (const workload of ours) for (const [, { owner }] of allotmentsOf(workload)) podsOf(workload, owner);

  const strays: Target[] = [];
  for (const pod of clients) {
    const [owner, name] = [controllerOf(pod), workloadNameOf(pod)];
    const workload = name === undefined ? undefined : seen.get(workloads, name, pod.metadata.namespace);
    const hold = (held: string) => strays.push({ ...podTarget(pod, configOfPod(pod, ledger), ledger), held });
    if (!owner) hold('has no owner to replace it');
    else if (owner.kind === 'Job') hold('belongs to a Job, which would lose its work');
    else if (!workload) hold('has no workload');
    else podsOf(workload, owner).push(pod);
  }
  return { broods: [...found.values()].map((members) => new Brood(members, ledger, seen)), strays };
}
