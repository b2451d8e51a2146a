// What nm and addr2line say of a program's file.

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { codeOf } from '../base/error.ts';
import { countWhile } from '../base/sorted.ts';

export interface FunctionSymbol {
  name: string;
  address: number;
  size: number;
}

/** One call in a stack. Without debug information it has no file, and without symbols no function either. */
export interface Frame {
  function: string;
  file: string | undefined;
  line: number;
}

// Each pattern takes both of Rust's ways to mangle a name.
/** std has `new` itself inlined into `default`, even where nothing else is optimised. */
const MAP_SEEDER =
  /^<?std::(hash::random|collections::hash::map)::RandomState>?::new::(\{\{closure\}\}|\{closure#0\})$/;
const TIME_READER = /^<?bevy_time::time::Time(?:<.*>)?>?::(?:delta|elapsed)(_secs)?(?:_wrapped)?(_f64)?$/;
/** On x86-64 these are plain moves, which no instruction shows to be atomic. */
const ATOMIC_ACCESSOR = /^<?core::sync::atomic::(atomic_|Atomic\w*(<.*>)?>?::)(load|store)$/;
/**
 * An unoptimised program has both, whatever its `main` returns. Either alone can outlast optimisation: the first where
 * it is in another codegen unit than its caller, the second where it is in another crate, as `AppExit`'s is.
 * A `Result`'s is too large to be inlined for certain, and calls that of its value.
 * Both outlast it only with such a `main` and either `lto = "off"` or optimisation for size.
 */
const SIGNS_OF_NO_OPTIMISATION = [
  /^std::rt::lang_start$/,
  /^<(?!core::result::).+ as std::process::Termination>::report$/,
];
const SIGN_OF_RUST = /^std::rt::lang_start/;
const JUMP_BYTES = 12;

export class Program {
  readonly path: string;
  /** By address. */
  readonly functions: FunctionSymbol[];
  /** The tool that is not installed. */
  missingTool: string | undefined;
  /** What the probe can replace. */
  readonly mapSeeders: FunctionSymbol[];
  readonly timeReaders: (FunctionSymbol & { type: 'f32' | 'f64' | 'duration' })[];
  readonly atomicAccessors: FunctionSymbol[];
  /** Inlining and merged functions make its stacks too vague to name a line by. */
  readonly isOptimisedRust: boolean;
  readonly #frames = new Map<number, Frame[]>();
  readonly #signal: AbortSignal | undefined;

  private constructor(path: string, functions: FunctionSymbol[], signal: AbortSignal | undefined) {
    [this.path, this.functions, this.#signal] = [path, functions, signal];
    const has = (pattern: RegExp): boolean => functions.some(({ name }) => pattern.test(name));
    this.isOptimisedRust = has(SIGN_OF_RUST) && !SIGNS_OF_NO_OPTIMISATION.every(has);
    const hasRoom = ({ address }: FunctionSymbol, index: number): boolean =>
      (functions[index + 1]?.address ?? 0) - address >= JUMP_BYTES;
    const replaceable = process.arch === 'x64' && !this.isOptimisedRust ? functions.filter(hasRoom) : [];
    this.mapSeeders = replaceable.filter(({ name }) => MAP_SEEDER.test(name));
    this.atomicAccessors = functions.filter(({ name }) => ATOMIC_ACCESSOR.test(name));
    this.timeReaders = replaceable.flatMap((symbol) => {
      const [isReader, inSeconds, isWide] = TIME_READER.exec(symbol.name) ?? [];
      return isReader ? [{ ...symbol, type: isWide ? 'f64' : inSeconds ? 'f32' : 'duration' } as const] : [];
    });
  }

  static async read(path: string, signal: AbortSignal | undefined): Promise<Program> {
    const listing = await output(
      'nm',
      ['--demangle', '--print-size', '--defined-only', '--numeric-sort', path],
      signal,
    );
    const functions = Array.from(
      (listing ?? '').matchAll(/^(\w+) (\w+) [tTwW] (.+)$/gm),
      ([, address = '', size = '', name = '']) => ({
        name: plainName(name),
        address: Number.parseInt(address, 16),
        size: Number.parseInt(size, 16),
      }),
    );
    const program = new Program(path, functions, signal);
    if (listing === undefined) program.missingTool = 'nm';
    return program;
  }

  /** For each address, the calls that are inlined there, innermost first. */
  async framesAt(addresses: number[]): Promise<(address: number) => Frame[]> {
    const unknown = [...new Set(addresses)].filter((address) => !this.#frames.has(address));
    const input = unknown.map((address) => `${address.toString(16)}\n`).join('');
    const flags = ['--addresses', '--inlines', '--functions', '--demangle', '--exe', this.path];
    const listing = unknown.length === 0 ? '' : await output('addr2line', flags, this.#signal, input);
    if (listing === undefined) this.missingTool = 'addr2line';
    for (const [, address = '', calls = ''] of (listing ?? '').matchAll(/^0x(\w+)\n((?:(?!0x).*\n.*\n)*)/gm)) {
      const frames = Array.from(calls.matchAll(/(.*)\n(.*):(\d+|\?).*\n/g), ([, name = '', file, line]) => ({
        function: plainName(name),
        file: file === '??' || !(Number(line) > 0) ? undefined : file,
        line: Number(line) || 0,
      }));
      // Debug information may have only a function's last name, and the symbol has its whole path.
      const [outermost, symbol] = [frames.at(-1), this.functionAt(Number.parseInt(address, 16))];
      if (outermost) outermost.function = symbol?.name ?? '';
      this.#frames.set(Number.parseInt(address, 16), frames);
    }
    return (address) =>
      this.#frames.get(address) ?? [{ function: this.functionAt(address)?.name ?? '', file: undefined, line: 0 }];
  }

  functionAt(address: number): FunctionSymbol | undefined {
    const symbol = this.functions[countWhile(this.functions, (other) => other.address <= address) - 1];
    return symbol && address < symbol.address + symbol.size ? symbol : undefined;
  }
}

/** Without hashes, and without the generic arguments that Rust's v0 mangling adds, which name other functions. */
function plainName(name: string): string {
  let depth = 0;
  const parts = name.replace(/::h[\da-f]{16}$|\[[\da-f]{8,16}\]/g, '').split(/(::<(?!impl )|->|[<>])/);
  return parts
    .filter((part) => {
      if (part === '::<' || (depth > 0 && part === '<')) depth++;
      const isKept = depth === 0;
      if (depth > 0 && part === '>') depth--;
      return isKept;
    })
    .join('');
}

/** Nothing if the tool is not installed. A file that it cannot read has no symbols. */
async function output(
  tool: string,
  args: string[],
  signal: AbortSignal | undefined,
  input = '',
): Promise<string | undefined> {
  try {
    const running = promisify(execFile)(tool, args, { signal, maxBuffer: 2 ** 29 });
    running.child.stdin?.on('error', () => undefined).end(input);
    return (await running).stdout;
  } catch (error) {
    signal?.throwIfAborted();
    return codeOf(error) === 'ENOENT' ? undefined : '';
  }
}
