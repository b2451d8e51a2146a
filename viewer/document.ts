import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../base/package.ts';

const BUILT = join(PACKAGE_ROOT, 'dist', 'viewer', 'page');

/** The whole page as one document. With `packedData`, which is base64, it needs no server and may reach none. */
export async function pageDocument(packedData?: string): Promise<string> {
  const [script = '', style = ''] = await Promise.all(
    ['page.js', 'page.css'].map((name) => readFile(join(BUILT, name), 'utf8')),
  );
  const allowed = (text: string): string => `'sha256-${hash('sha256', text, 'base64')}'`;
  const policy = `default-src 'none'; script-src ${allowed(script)}; style-src ${allowed(style)}; img-src data:; connect-src ${packedData ? "'none'" : "'self'"}`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<link rel="icon" href="data:,">
<title>sr-tape</title>
<style>${style}</style>
<body>
${packedData ? `<script type="text/plain" id="data">${packedData}</script>\n` : ''}<script>${script}</script>
</body>
</html>
`;
}
