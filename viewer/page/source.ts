import type { ByteRow, History, Overview, StepView, TapeCard, Timeline, TreeNode } from '../model.ts';

const packed = document.getElementById('data')?.textContent;
const EMBEDDED = packed ? new Map(packed.split('\n').map((line) => line.split(' ') as [string, string])) : undefined;

export const IS_OFFLINE = EMBEDDED !== undefined;

/** The data of one tape or pair: from the server, or from the file itself. */
export class Source {
  readonly #pair: string;

  constructor(a = '', b = '') {
    this.#pair = new URLSearchParams({ a, b }).toString();
  }

  tapes(): Promise<TapeCard[]> {
    return this.#get('tapes');
  }

  overview(): Promise<Overview> {
    return this.#get('overview');
  }

  timeline(): Promise<Timeline> {
    return this.#get('timeline');
  }

  step(step: number): Promise<StepView> {
    return this.#get(`step?n=${step}`);
  }

  trees(step: number): Promise<(TreeNode | null)[]> {
    return this.#get(`trees?n=${step}`);
  }

  bytes(step: number): Promise<ByteRow[][]> {
    return this.#get(`bytes?n=${step}`);
  }

  async history(path: string, step: number, { firstStep, lastStep, sides }: Overview): Promise<History> {
    if (!EMBEDDED) return this.#get(`history?n=${step}&path=${encodeURIComponent(path)}`);
    const steps = Array.from({ length: lastStep - firstStep + 1 }, (_, offset) => firstStep + offset);
    const views = await Promise.all(steps.map((each) => this.trees(each)));
    return { steps, sides: sides.map((_, side) => views.map((view) => textAt(view[side], path))) };
  }

  async #get<Result>(route: string): Promise<Result> {
    if (EMBEDDED) {
      const bytes = Uint8Array.from(atob(EMBEDDED.get(route) ?? ''), (character) => character.charCodeAt(0));
      return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
    }
    const response = await fetch(`/api/${route}${route.includes('?') ? '&' : '?'}${this.#pair}`);
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }
}

function textAt(node: TreeNode | null | undefined, path: string): string | null {
  if (!node || !path.startsWith(node.path)) return null;
  if (node.path === path) return node.text ?? `${node.children?.length} items`;
  return node.children?.map((child) => textAt(child, path)).find((text) => text !== null) ?? null;
}
