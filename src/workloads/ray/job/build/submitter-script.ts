import { shellQuote } from '../../../../api/names.ts';
import { literal } from '../../../../common/pods/edit.ts';
import { PYTHON } from '../../settings.ts';
import type { SubmitRequest } from '../jobs-api.ts';

interface Submission {
  /** The dashboard's URL. */
  address: string;
  request: SubmitRequest;
  /** A submitter that runs once can fail with the job. Any other would be started again. */
  failsWithJob: boolean;
}

/** How the submitter exits when Ray refuses its token: EX_NOPERM. A code, unlike a log line, cannot hold a secret. */
export const NOT_AUTHENTICATED = 77;

/** The characters of a log that is small enough to be read whole. */
const MOST_READ_AT_ONCE = 4_000_000;

/**
 * `ray job submit` joins its words by Windows' quoting rules, so no argument list carries every entrypoint through
 * it. Ray's Python client takes the text as it is, and one process starts faster than three commands.
 * It has no single quote, which keeps it readable once quoted for the shell.
 */
const PROGRAM = `
import asyncio, json, os, signal, sys, threading, time
signal.signal(signal.SIGTERM, lambda *_: os._exit(143))  # Process 1 ignores it otherwise.
from urllib.parse import quote
from ray.job_submission import JobSubmissionClient

address, request, exit_code_on_failure = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
name = request["submission_id"]
path = quote(name, safe="")
headers = json.loads(os.environ.get("RAY_JOB_HEADERS", "null"))
printed = 0
printing = threading.Lock()

def exit_if_refused(error):
    code = getattr(getattr(error, "response", None), "status_code", None)
    text = str(error)
    if code in (401, 403) or type(error).__name__ == "AuthenticationError" or text.startswith("Authentication "):
        print(f"Authentication with Ray at {address} failed: {text}", file=sys.stderr)
        sys.exit(${NOT_AUTHENTICATED})

def is_transient(error):
    return isinstance(error, OSError) or "status code 5" in str(error)

def look_up():
    while True:
        try:
            client = JobSubmissionClient(address, headers=headers)
            return client, client.get_job_info(path)
        except Exception as error:
            exit_if_refused(error)
            if "status code 404" in str(error):
                return client, None
            if not is_transient(error):
                raise
            print(f"Waiting for Ray at {address}: {error}", file=sys.stderr)
        time.sleep(2)

def submit():
    for tries_left in reversed(range(5)):
        client, job = look_up()
        try:
            if job is None:
                client.submit_job(**request)
                print(f"Job {name!r} submitted successfully", file=sys.stderr)
            return client
        except Exception as error:
            if not (tries_left and is_transient(error)):
                raise
        time.sleep(2)

def show(text, start):
    global printed
    with printing:
        print(text[max(printed - start, 0):], end="", flush=True)
        printed = max(printed, start + len(text))

def finish(job):
    outcome = job.status.value.lower() if job else "was lost by Ray"
    with printing:
        print(f"Job {name!r} {outcome}", file=sys.stderr, flush=True)
        os._exit(0 if outcome in ("succeeded", "stopped") else exit_code_on_failure)

async def follow(client):
    received = 0  # Each new stream starts from the top.
    async for text in client.tail_job_logs(path):
        show(text, received)
        received += len(text)

def finish_early(client):  # The stream stays open for seconds after the job, while its workers hold their GPUs.
    while printed < ${MOST_READ_AT_ONCE}:
        time.sleep(0.5)
        try:
            job = client.get_job_info(path)
            if job.status.is_terminal():
                show(client.get_job_logs(path), 0)
                finish(job)
        except Exception:
            time.sleep(2)  # The loop below reports it.

client = submit()
threading.Thread(target=finish_early, args=[client], daemon=True).start()
while True:
    try:
        asyncio.run(follow(client))
    except Exception as error:
        print(f"The log stream broke: {error}", file=sys.stderr)
    client, job = look_up()
    if job is None or job.status.is_terminal():
        finish(job)
    time.sleep(2)
`;

/** Submits the job unless Ray has it, and prints its log. Neither the kubelet nor the shell expands any of it. */
export function intactScript({ address, request, failsWithJob }: Submission): string {
  const words = ['-c', PROGRAM, address, JSON.stringify(request), failsWithJob ? '1' : '0'];
  return literal(`exec ${PYTHON} ${words.map(shellQuote).join(' ')}`);
}

const WAIT_FOR_RAY = `
import os, sys, urllib.error, urllib.request
request = urllib.request.Request(sys.argv[1] + "/api/gcs_healthz")
if os.environ.get("RAY_AUTH_TOKEN"):
    request.add_header("x-ray-authorization", "Bearer " + os.environ["RAY_AUTH_TOKEN"])
try:
    sys.exit(b"success" not in urllib.request.urlopen(request, timeout=10).read())
except urllib.error.HTTPError as error:
    sys.exit(error.code not in (401, 403))  # Ray is up, and the next command says why it refuses.
`;

/** In double quotes, where the shell expands variables and backticks. */
function expandingJson(value: object | undefined): string | undefined {
  return value && JSON.stringify(JSON.stringify(value));
}

/** For jobs that rely on the submitter's shell: the entrypoint is part of the script. */
export function expandingScript({ address, request, failsWithJob }: Submission): string {
  const url = shellQuote(address);
  const id = shellQuote(request.submission_id);
  const options = Object.entries({
    'runtime-env-json': expandingJson(request.runtime_env),
    'metadata-json': expandingJson(request.metadata),
    'submission-id': id,
    'entrypoint-num-cpus': request.entrypoint_num_cpus?.toFixed(6),
    'entrypoint-num-gpus': request.entrypoint_num_gpus?.toFixed(6),
    'entrypoint-resources': expandingJson(request.entrypoint_resources),
  }).flatMap(([option, value]) => (value === undefined ? [] : [`--${option} ${value}`]));
  const submit = (...flags: string[]) =>
    ['ray job submit --address', url, ...flags, ...options, '--', request.entrypoint].join(' ');

  const wait = `until ${PYTHON} -c ${shellQuote(WAIT_FOR_RAY)} ${url} 2>/dev/null; do echo Waiting for Ray; sleep 2; done`;
  if (failsWithJob) return [wait, submit()].join('\n');
  return [
    wait,
    `if ! ray job status --address ${url} ${id} >/dev/null 2>&1; then`,
    submit('--no-wait'),
    'fi',
    `ray job logs --address ${url} --follow ${id}`,
  ].join('\n');
}
