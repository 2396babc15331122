// A stand-in for Ray Serve on one head, for faults and scale. It runs nothing: a test says how applications fare.
// The replies have the shape of Ray 2.61's, against which test/e2e/ray-service.test.ts checks the operator.
import { StandInDashboard } from './stand-in-dashboard.ts';

const REJECTION = `1 validation error for ServeDeploySchema
applications.0.import_path
  Value error, Got invalid import path. An import path must have at least on dot or colon [type=value_error, input_value='model', input_type=str]
    For further information visit https://errors.pydantic.dev/2.12/v/value_error`;
const IMPORT_ERROR =
  "Deploying app failed with exception:\nTraceback (most recent call last):\nModuleNotFoundError: No module named 'broken'\n";

/** An `import_path` without a colon or dot is refused. The module `broken` cannot be imported, and `crashing` starts no replica. */
export class StandInServe extends StandInDashboard {
  /** The last one accepted. */
  config;
  /** Each one accepted. */
  accepted = [];
  /** Leaves applications DEPLOYING. */
  slow = false;
  proxyIsUp = true;
  /** Makes the dashboard answer with this status. */
  failure;

  intercept = ({ method, path, body }) => {
    if (path === '/-/healthz') return { status: this.config && this.proxyIsUp ? 200 : 503, body: '' };
    if (!path.startsWith('/api/serve/applications/')) return undefined;
    if (this.failure) return { status: this.failure, body: 'The GCS may be down' };
    if (method === 'GET') return { status: 200, body: JSON.stringify(this.#details()) };
    if (body.applications.some((each) => !/[:.]/.test(each.import_path)))
      return { status: 400, body: REJECTION };
    this.accepted.push((this.config = body));
    return { status: 200, body: '' };
  };

  #details() {
    const applications = (this.config?.applications ?? []).map((config) => {
      const isBroken = config.import_path.startsWith('broken');
      const crashes = config.import_path.startsWith('crashing');
      const status = isBroken || crashes ? 'DEPLOY_FAILED' : this.slow ? 'DEPLOYING' : 'RUNNING';
      const deployment = crashes
        ? { status, message: 'RuntimeError: weights file is truncated', replicas: [] }
        : this.slow
          ? { status: 'UPDATING', message: '1 replica has taken more than 30s to be scheduled.' }
          : { status: 'HEALTHY', message: '', replicas: [{ state: 'RUNNING' }] };
      const deployments = isBroken ? {} : { Model: deployment };
      const details = {
        status,
        message: isBroken ? IMPORT_ERROR : '',
        deployments,
        deployed_app_config: config,
      };
      return [config.name ?? 'default', details];
    });
    return {
      applications: Object.fromEntries(applications),
      target_capacity: this.config?.target_capacity ?? null,
    };
  }
}
