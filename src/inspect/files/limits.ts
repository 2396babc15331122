const MIB = 2 ** 20;

/** Also the most that a file's aliases may expand to. The API server stores no object above 1.5 MiB. */
export const MAX_FILE_BYTES = 16 * MIB;
export const MAX_TOTAL_BYTES = 128 * MIB;
export const MAX_PIECES = 500_000;
export const MAX_DEPTH = 200;

export const inMebibytes = (bytes: number): string => `${bytes / MIB} MiB`;
