// Requests to `muster ui`, with the token from the link that it printed.
const TOKEN = 'muster.token';

export class Failure extends Error {
  /** 0 if there was no answer. */
  readonly status: number;

  constructor(message: string, status = 0) {
    super(message);
    this.status = status;
  }
}

export const failureOf = (error: unknown): Failure =>
  error instanceof Failure ? error : new Failure('muster ui does not answer');

/** Moves the token out of the address, which can then be shared. */
export function keepToken(): void {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!token) return;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, '', location.pathname + location.search);
}

function throwIfFailure(value: object): void {
  if ('error' in value && 'status' in value) throw new Failure(String(value.error), Number(value.status));
}

async function send(path: string, init: RequestInit): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const response = await fetch(`/api${path}`, { ...init, headers });
  if (!response.ok) throwIfFailure((await response.json()) as object);
  return response;
}

export async function get<T>(path: string, signal?: AbortSignal): Promise<T> {
  return (await send(path, { signal })).json() as Promise<T>;
}

export async function post<T>(path: string, body: object = {}): Promise<T> {
  return (await send(path, { method: 'POST', body: JSON.stringify(body) })).json() as Promise<T>;
}

/** Each line of an answer, as it arrives. */
export async function* lines<T extends object>(path: string, signal: AbortSignal): AsyncGenerator<T> {
  const { body } = await send(path, { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let part = await reader?.read(); part && !part.done; part = await reader?.read()) {
    const whole = (rest + part.value).split('\n');
    rest = whole.pop() ?? '';
    for (const line of whole) {
      const value = JSON.parse(line) as T;
      throwIfFailure(value);
      yield value;
    }
  }
}
