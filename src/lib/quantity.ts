/** An exact Kubernetes quantity. `binary` remembers that it was written with Ki, Mi and so on. */
export interface Quantity {
  nanos: bigint;
  binary: boolean;
}

export type ResourceList = Record<string, string | number>;

export const ZERO: Quantity = { nanos: 0n, binary: false };

const UNIT = 10n ** 9n;
const MAX_NANOS = 10n ** 30n * UNIT;
const DECIMAL_SUFFIXES = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY_SUFFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const SYNTAX = /^([+-]?)(\d{0,40})(?:\.(\d{0,40}))?(?:([KMGTPE]i)|[eE]([+-]?\d{1,2})|([numkMGTPE]?))$/;

const divideUp = (value: bigint, by: bigint): bigint => (value > 0n ? (value + by - 1n) / by : value / by);

function parse(value: string | number | undefined): Quantity | undefined {
  const [, sign, whole = '', fraction = '', binary, exponent, decimal] = SYNTAX.exec(String(value)) ?? [];
  if (whole + fraction === '') return undefined;
  const suffixPower = exponent ? Number(exponent) + 9 : DECIMAL_SUFFIXES.indexOf(decimal ?? '') * 3;
  const power = BigInt(suffixPower - fraction.length);
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(binary ?? ''));
  const nanos = power < 0n ? divideUp(digits, 10n ** -power) : digits * 10n ** power;
  if (nanos > MAX_NANOS) return undefined;
  return { nanos: sign === '-' ? -nanos : nanos, binary: binary !== undefined };
}

const MOST_REMEMBERED = 1000;
const parsed = new Map<string | number | undefined, Quantity>();

/** Each pass reads the same few amounts many times, so they are remembered. */
export function parseQuantity(value: string | number | undefined): Readonly<Quantity> | undefined {
  const quantity = parsed.get(value) ?? parse(value);
  if (parsed.size >= MOST_REMEMBERED) parsed.clear();
  if (quantity) parsed.set(value, quantity);
  return quantity;
}

/** The canonical spelling: no fraction, and the largest suffix that keeps it exact. */
export function formatQuantity({ nanos, binary }: Quantity): string {
  if (nanos === 0n) return '0';
  const asBinary = binary && nanos % UNIT === 0n && (nanos < 0n ? -nanos : nanos) >= 1024n * UNIT;
  const [suffixes, base] = asBinary ? [BINARY_SUFFIXES, 1024n] : [DECIMAL_SUFFIXES, 1000n];
  let amount = asBinary ? nanos / UNIT : nanos;
  let index = 0;
  for (; amount % base === 0n && index < suffixes.length - 1; index++) amount /= base;
  return `${amount}${suffixes[index]}`;
}

/** Whole units, rounded up: cores, bytes or devices. */
export function roundUp({ nanos }: Quantity): bigint {
  return divideUp(nanos, UNIT);
}

export function toNumber({ nanos }: Quantity): number {
  return Number(nanos) / 1e9;
}

export function add(a: Quantity, b: Quantity): Quantity {
  return { nanos: a.nanos + b.nanos, binary: a.nanos === 0n ? b.binary : a.binary };
}

/** Amounts by resource name, such as `cpu` and `nvidia.com/gpu`. */
export type Amounts = ReadonlyMap<string, Quantity>;

/** Leaves out what does not parse, which the API server refuses in a pod anyway. */
export function parseAmounts(list: ResourceList | undefined): Amounts {
  const amounts = new Map<string, Quantity>();
  for (const [name, text] of Object.entries(list ?? {})) {
    const quantity = parseQuantity(text);
    if (quantity) amounts.set(name, quantity);
  }
  return amounts;
}

export function formatAmounts(amounts: Amounts): Record<string, string> {
  return Object.fromEntries([...amounts].map(([name, quantity]) => [name, formatQuantity(quantity)]));
}

function combine(all: readonly Amounts[], merge: (a: Quantity, b: Quantity) => Quantity): Amounts {
  const result = new Map<string, Quantity>();
  for (const amounts of all) {
    for (const [name, quantity] of amounts) result.set(name, merge(result.get(name) ?? ZERO, quantity));
  }
  return result;
}

export function sumAmounts(all: readonly Amounts[]): Amounts {
  return combine(all, add);
}

export function maxAmounts(all: readonly Amounts[]): Amounts {
  return combine(all, (a, b) => (b.nanos > a.nanos ? b : a));
}

export function scaleAmounts(amounts: Amounts, count: number): Amounts {
  return new Map(
    [...amounts].map(([name, { nanos, binary }]) => [name, { nanos: nanos * BigInt(count), binary }]),
  );
}
