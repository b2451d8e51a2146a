// Builds the package after `npm ci`, before `npm pack`, and in an install from a git URL.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';

// Under `npm install -g`, these would make our own calls global too.
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^npm_config_(global|location|prefix|omit|dry_run)$/i.test(name),
);
const npm = (...args) =>
  execFileSync(process.execPath, [process.env.npm_execpath, ...args], {
    env: Object.fromEntries(inherited),
    stdio: ['ignore', 2, 2],
  });

undoLinkToClone();
if (!existsSync(join('node_modules', 'typescript')))
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
rmSync('dist', { recursive: true, force: true });
npm('run', 'build');

/**
 * For a git URL, npm runs `npm install` in a temporary clone. Under -g that is global too: it sets the package's
 * folder aside, with the dependencies unpacked so far, and links the clone in its place. Both would be deleted.
 */
function undoLinkToClone() {
  const { npm_config_global_prefix: prefix, npm_package_name: name, _PACOTE_NO_PREPARE_: isGitInstall } = process.env;
  if (!isGitInstall || !prefix) return;
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
  if (
    !lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink() ||
    realpathSync(installed) !== realpathSync('.')
  )
    return;
  rmSync(installed);
  const setAside = readdirSync(dirname(installed)).filter((entry) => entry.startsWith(`.${name}-`));
  if (setAside.length === 1) renameSync(join(dirname(installed), setAside[0]), installed);
  else mkdirSync(installed);
  // What was unpacked through the link meanwhile.
  if (existsSync('node_modules')) cpSync('node_modules', join(installed, 'node_modules'), { recursive: true });
}
