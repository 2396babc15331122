/** Computes once for each object, and keeps the result only as long as that object lives. Never change a result. */
export function memoize<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as V;
  };
}

/** Like `memoize`, for a result that depends on more than one object. It is kept with the first, until an input differs. */
export function memoizeBy<A, V>(
  inputsOf: (argument: A) => readonly [object, ...unknown[]],
  compute: (argument: A) => V,
): (argument: A) => V {
  const results = new WeakMap<object, { inputs: readonly unknown[]; value: V }>();
  return (argument) => {
    const inputs = inputsOf(argument);
    let result = results.get(inputs[0]);
    if (
      result?.inputs.length !== inputs.length ||
      result.inputs.some((input, index) => input !== inputs[index])
    )
      results.set(inputs[0], (result = { inputs, value: compute(argument) }));
    return result.value;
  };
}
