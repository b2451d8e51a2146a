const utf16 = (text: string): Buffer => Buffer.from(text, 'utf16le');
const crlf = (text: string): string => text.replaceAll('\n', '\r\n');

/** The ways in which editors and shells save one text. */
export const SAVED_FORMS: [name: string, save: (text: string) => Buffer | string][] = [
  ['CRLF', crlf],
  ['CR alone', (text) => text.replaceAll('\n', '\r')],
  ['CR CR LF', (text) => text.replaceAll('\n', '\r\r\n')],
  ['a BOM', (text) => `\ufeff${text}`],
  ['UTF-16 from PowerShell', (text) => utf16(`\ufeff${crlf(text)}`)],
  ['big-endian UTF-16', (text) => utf16(`\ufeff${text}`).swap16()],
  ['no final newline', (text) => text.slice(0, -1)],
  ['trailing spaces', (text) => text.replaceAll('\n', ' \t\n')],
  ['no-break spaces', (text) => text.replace(/^ +/gm, (spaces) => '\u00a0'.repeat(spaces.length))],
];

/** Only a guess could read these, so they are refused. */
export const REFUSED_FORMS: typeof SAVED_FORMS = [
  ['UTF-16 without a BOM', (text) => utf16(text.replace(/[^\0-~]/g, '?'))],
  ['Windows-1252', (text) => Buffer.from(text, 'latin1')],
  ['UTF-16 that is cut', (text) => utf16(`\ufeff${text}`).subarray(0, -1)],
];
