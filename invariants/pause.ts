import { field } from '../wire/access.ts';
import type { Value } from '../wire/value.ts';
import type { GameView } from '../wire/view.ts';

export const isPaused = ({ known }: GameView): boolean => field(field(known, 'game_time'), 'tick_rate') === 'Paused';

export const pauses = (action: Value): boolean => action === 'Pause' || field(action, 'SetTickRate') === 'Paused';
