/** The methods that every world around a `Simulation` has. */
export function settling(sim) {
  return {
    patch(object, patch) {
      sim.store.patch(object, patch);
      sim.settle();
    },
    delete(object) {
      sim.store.delete(object);
      sim.settle();
    },
    /** What a restarted operator writes in a minute. */
    writesAfterRestart() {
      const { length } = sim.writes;
      sim.restart();
      sim.settle();
      sim.advance(60_000);
      return sim.writes.slice(length).map(({ verb, object }) => `${verb} ${object.kind}`);
    },
  };
}
