// A file's lines as Latin-1, which keeps every byte.

/** Each with its line end. */
export function linesOf(bytes: Buffer): string[] {
  return bytes
    .toString('latin1')
    .split(/(?<=\n)/)
    .filter(Boolean);
}

/** What such a line says, without the space around it. */
export const textOfLine = (line: string): string => Buffer.from(line, 'latin1').toString().trim();
