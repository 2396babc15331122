/** The sum of one of Muster's metrics, over the controllers whose names match. */
export async function metricAt(address: string, name: string, controller = '\\w+'): Promise<number> {
  const text = await (await fetch(`http://${address}/metrics`)).text();
  const samples = text.matchAll(new RegExp(`^${name}{controller="${controller}".*} (.+)`, 'gm'));
  return [...samples].reduce((sum, [, value]) => sum + Number(value), 0);
}
