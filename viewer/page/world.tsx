import type { VNode } from 'preact';
import type { StepView, Story, WorldView } from '../model.ts';
import type { Pick } from './changes.tsx';
import { Quotes } from './parts.tsx';
import { Snapshots } from './trees.tsx';

export function World(props: { world: WorldView; step: number; story: Story | null; pick: Pick }): VNode {
  const { world, step, story, pick } = props;
  if (!world.tree) return <p>There is no world on this step. "sr-tape replay --world" keeps it with its runs.</p>;
  return (
    <>
      {story?.worldDivergence?.step === step && <Quotes id="writers" quotes={story.worldDivergence.quotes} />}
      <Snapshots tree={world.tree} pick={pick} />
      <p>Not read: {[...world.unread, 'Locals', 'statics'].join('; ')}</p>
    </>
  );
}

export function withUnseen(view: StepView, world: WorldView | undefined): StepView {
  const sides = view.sides.map((side, index) => {
    const unseen = world?.unseen[index] ?? [];
    if (!side || unseen.length === 0) return side;
    return { ...side, map: { tiles: side.map?.tiles ?? [], entities: [...(side.map?.entities ?? []), ...unseen] } };
  });
  return { ...view, sides };
}
