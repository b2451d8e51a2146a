// Node for Windows, under Wine.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { CLI, Running, type Sandbox } from './sandbox.ts';

const TOOLS = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'sr-tape-ci');
export const NODE_EXE = join(TOOLS, 'node-windows', 'node.exe');

/** Wine's drive Z: is the root. */
export const onZ = (path: string): string => `Z:${path.replaceAll('/', '\\')}`;
const fromZ = (text: string): string => text.replace(/Z:([\\/].*)/i, (_, path: string) => path.replaceAll('\\', '/'));

/** Makes a copy of Node that is named git.exe pass its work to `answerAsGit`. */
const GIT_CLIENT = `if (/git\\.exe$/.test(process.execPath)) require('module').runMain = async () => {
  const fs = require('fs'), args = [require('path').basename(process.argv[1]), ...process.argv.slice(2)];
  const input = args.includes('--stdin') ? fs.readFileSync(0, 'utf8') : '';
  const body = JSON.stringify({ args, input, cwd: process.cwd(), env: process.env });
  require('http').request(process.env.GIT_BRIDGE, { method: 'POST' }, async (response) => {
    const { status, stdout, stderr } = await require('stream/consumers').json(response);
    fs.writeSync(1, stdout), fs.writeSync(2, stderr), process.exit(status);
  }).end(body);
};`;

interface GitCall {
  args: string[];
  input: string;
  cwd: string;
  env: Record<string, string>;
}

/** Runs this machine's git, and spells paths as Git for Windows does. That itself is not among the packages that CI installs. */
async function answerAsGit(request: IncomingMessage): Promise<string> {
  const { args, input, cwd, env } = (await json(request)) as GitCall;
  const variables = Object.entries(env).flatMap(([name, value]) =>
    name.startsWith('GIT_') ? [[name, fromZ(value)]] : [],
  );
  const lenders = join(fromZ(cwd), '.git', 'objects', 'info', 'alternates');
  if (existsSync(lenders))
    variables.push(['GIT_ALTERNATE_OBJECT_DIRECTORIES', fromZ(readFileSync(lenders, 'utf8').trim())]);
  const options = { cwd: fromZ(cwd), input, env: { PATH: process.env.PATH, ...Object.fromEntries(variables) } };
  const { status, stdout, stderr } = spawnSync('git', args.map(fromZ), { ...options, encoding: 'utf8' });
  return JSON.stringify({ status, stdout: stdout.replace(/^(worktree )?\//gm, '$1Z:/'), stderr });
}

/** The command as a Windows user has it, in a sandbox's folder. */
export async function windowsIn(box: Sandbox) {
  const bridge = createServer(async (request, response) => response.end(await answerAsGit(request)));
  await once(bridge.listen(0, '127.0.0.1'), 'listening');
  const client = box.write('../bin/git.cjs', GIT_CLIENT);
  symlinkSync(NODE_EXE, join(box.root, 'bin', 'git.exe'));
  const env = {
    ...box.env,
    WINEPREFIX: join(TOOLS, 'wine'),
    WINEDEBUG: '-all',
    WINEPATH: onZ(join(box.root, 'bin')),
    XDG_CACHE_HOME: onZ(join(box.root, 'cache')),
    NODE_OPTIONS: `--require ${onZ(client).replaceAll('\\', '/')}`,
    GIT_BRIDGE: `http://127.0.0.1:${(bridge.address() as { port: number }).port}`,
  };
  // Node refuses to start on the older Windows that Wine claims to be at first.
  execFileSync('wine', ['winecfg', '-v', 'win10'], { env, stdio: 'ignore' });
  // A new prefix's registry is saved only as its server ends, which must be before the sandbox goes.
  execFileSync('wineserver', ['--wait'], { env, stdio: 'ignore' });
  let count = 0;
  /** Node cannot use a Linux pipe as its output there, so that goes to files. */
  const start = (...args: string[]) => {
    const paths = ['out', 'err'].map((name) => join(box.root, `${count++}.${name}`));
    const files = [openSync('/dev/null', 'r'), ...paths.map((path) => openSync(path, 'w'))];
    const child = spawn('wine', [NODE_EXE, onZ(CLI), ...args], { cwd: box.dir, env, stdio: files });
    files.forEach(closeSync);
    const [output, errors] = paths.map((path) => () => readFileSync(path, 'utf8')) as [() => string, () => string];
    return { output, errors, exit: new Running(child).finished.then(({ code }) => code) };
  };
  return {
    start,
    async json(...args: string[]) {
      const { output, errors, exit } = start(...args, '--json');
      const code = await exit;
      if (output() === '') throw new Error(`sr-tape ${args.join(' ')} printed no result:\n${errors()}`);
      const result = JSON.parse(output());
      return Array.isArray(result) ? result : { ...result, exit: code };
    },
    [Symbol.dispose]: () => void bridge.close(),
  };
}
