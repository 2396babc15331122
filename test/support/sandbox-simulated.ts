import { provideSandbox } from './sandbox-project.ts';

export default function setup(project) {
  return provideSandbox(project, { simulate: 3, podsAnswerOnLoopback: true });
}
