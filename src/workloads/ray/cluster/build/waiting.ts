import type { Container } from '../../../../api/objects.ts';
import { bashCommand, type RaySettings } from '../../settings.ts';

const SIZE = { cpu: '50m', memory: '64Mi' };

/** An init container that ends once a shell condition holds. It has Ray's image, so there is nothing more to pull. */
export function waitingContainer(
  ray: Container,
  settings: RaySettings,
  { name, until, message }: Record<'name' | 'until' | 'message', string>,
): Container {
  const { image, imagePullPolicy, securityContext } = structuredClone(ray);
  return {
    name,
    image,
    imagePullPolicy,
    command: bashCommand(settings),
    // Process 1 ignores SIGTERM without a trap.
    args: [`trap 'exit 143' TERM; echo "${message}"; until ${until}; do sleep 1; done`],
    securityContext,
    resources: { limits: SIZE, requests: SIZE },
  };
}
