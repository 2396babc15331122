import { provideSandbox } from './sandbox-project.ts';

export default function setup(project) {
  const kubernetesVersion = process.env.MUSTER_TEST_KUBERNETES_VERSION || undefined;
  return provideSandbox(project, { kubernetesVersion, simulate: 3, podsAnswerOnLoopback: true });
}
