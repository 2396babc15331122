// What the pods get when Muster makes the restarts itself, for a job with a disruption budget or a hang timeout.
import type { PodTemplate } from '../../../api/objects.ts';
import { defaultEnv, envOf } from '../../../common/pods/edit.ts';
import { attemptNumber } from '../../../common/recovery/history.ts';
import { ATTEMPT_ENV, forAttempt } from '../../../common/recovery/restart.ts';
import type { Placed } from '../plan/gang.ts';
import { runsOwnCommand } from './base.ts';

function launcher({ version, templates, recovery }: Placed): PodTemplate {
  const template = forAttempt(templates.launcher, recovery.history);
  // A container that the kubelet restarted would meet what is left of the last attempt, and keep that one's number.
  template.spec.restartPolicy = 'Never';
  const [main] = template.spec.containers;
  // SSH gives the ranks neither the launcher's environment nor the worker's, and Open MPI passes on only its own.
  const prefix = `env ${ATTEMPT_ENV}=${attemptNumber(recovery.history)}`;
  const agents = {
    OMPI_MCA_orte_launch_agent: `${prefix} orted`,
    PRTE_MCA_prte_launch_agent: `${prefix} prted`,
  };
  if (main && version === 'v2beta1') defaultEnv(main, ...envOf(agents));
  return template;
}

function worker({ version, roles, templates, recovery }: Placed): PodTemplate {
  const template = forAttempt(templates.worker, recovery.history);
  const [main, ...others] = roles.worker.template.spec.containers;
  // The default `sleep` ignores SIGTERM, so each restart would wait out the whole grace period for nothing.
  const onlySleeps =
    version === 'v1' && main && !runsOwnCommand(main) && !main.lifecycle && others.length === 0;
  if (onlySleeps) template.spec.terminationGracePeriodSeconds ??= 1;
  return template;
}

export function withAttemptTemplates(placed: Placed): Placed {
  if (!placed.recovery.isOn) return placed;
  return { ...placed, templates: { launcher: launcher(placed), worker: worker(placed) } };
}
