export { UserError } from './model/user-error.ts';
