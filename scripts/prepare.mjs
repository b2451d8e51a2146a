// Builds the package after `npm ci`, before `npm pack`, and in an install from a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';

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
npm('run', 'build');

/**
 * For a git URL, npm runs `npm install` in a temporary clone. Under -g that is global too, and puts a link to the clone
 * where the package belongs. Dependencies that were being unpacked there meanwhile would lose files. That is why
 * package.json bundles one: npm unpacks a package with a bundle alone, before all else.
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
  mkdirSync(installed);
}
