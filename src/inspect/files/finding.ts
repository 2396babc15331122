/** A place in a file. Lines and columns count from 1. */
export interface Position {
  file: string;
  line: number;
  column: number;
}

/** Something wrong in a file. The message includes the fix. */
export interface Finding extends Position {
  severity: 'error' | 'warning';
  /** Such as `RayJob/primes`. */
  object?: string;
  field?: string;
  message: string;
}

export type Path = readonly (string | number)[];

/** Stops the reading of a document at an offset in its text. */
export class Unreadable extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

export function describePosition({ file, line, column }: Position): string {
  return `${file}:${line}:${column}`;
}

/** The form that editors and CI logs link to the line. */
export function describeFinding(finding: Finding): string {
  const { severity, field, message } = finding;
  return [describePosition(finding), severity === 'warning' && severity, field, message]
    .filter(Boolean)
    .join(': ');
}
