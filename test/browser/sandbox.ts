import { provideSandbox } from '../support/sandbox-project.ts';

export default function setup(project) {
  // The stand-in that serves logs cannot have a certificate from the sandbox's authority.
  const apiServerFlags = ['--kubelet-certificate-authority='];
  return provideSandbox(project, { simulate: 1, podsAnswerOnLoopback: true, apiServerFlags });
}
