import { formatPath } from '../differ/path.ts';
import type { Tape } from '../store/tape.ts';
import { formatJson } from '../wire/json-write.ts';
import type { Profile } from '../wire/profile.ts';
import { hasWorld, WorldState } from './state.ts';

/** For each step, a line for each component and resource that changed. It is empty for a tape that holds no world. */
export async function* worldLinesOf(tape: Tape, profile: Profile): AsyncGenerator<string[], undefined> {
  if (!hasWorld(tape)) return;
  const [state, paths] = [await WorldState.open(tape, profile), new Map<number, string>()];
  while (state.step + 1 < state.steps) {
    await state.advance();
    const lines = [...state.changed].flatMap(([entity, roots]) => {
      const values = state.entities.get(entity);
      const path = values ? formatPath(state.pathOf(entity)) : paths.get(entity);
      if (!values) return paths.delete(entity) ? [`${path} is gone`] : [];
      paths.set(entity, path as string);
      return [...roots].map((root) => {
        const bytes = values.get(root);
        return `${path}.${state.names[root]} ${bytes === undefined ? 'is gone' : `= ${state.withoutPort(formatJson(state.valueOf(root, bytes)))}`}`;
      });
    });
    yield lines.sort();
  }
}
