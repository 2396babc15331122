const MAX_WORD_LENGTH = 100;

/** Edits from one word to another, a swap of neighbours counting as one. */
function distance(a: string, b: string): number {
  let [older, previous] = [[] as number[], Array.from({ length: b.length + 1 }, (_, index) => index)];
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? older[j - 2] : undefined;
      const replaced = (previous[j - 1] ?? 0) + Number(a[i - 1] !== b[j - 1]);
      row[j] = Math.min((previous[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1, replaced, (swapped ?? Infinity) + 1);
    }
    [older, previous] = [previous, row];
  }
  return previous[b.length] ?? 0;
}

const plain = (word: string) =>
  word
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll(/[-_\s]/g, '');

/** The candidate that `word` is most likely a misspelling of. Case, hyphens and underscores are ignored. */
export function didYouMean(word: string, candidates: Iterable<string>): string | undefined {
  if (word.length > MAX_WORD_LENGTH) return undefined;
  const typed = plain(word);
  let best: string | undefined;
  let least = Math.min(Math.floor((typed.length + 1) / 4), 3) + 1;
  for (const candidate of candidates) {
    const edits = distance(typed, plain(candidate));
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

/** `; did you mean "x"?`, or else `otherwise`. */
export function suggestion(word: string, candidates: Iterable<string>, otherwise = ''): string {
  const meant = didYouMean(word, candidates);
  return meant === undefined ? otherwise : `; did you mean "${meant}"?`;
}
