// Makes seeded calls on a few paths, and prints what each gave. Under sr-tape it must print what it does without.
import * as fs from 'node:fs';

let state = Number(process.argv[2]);
const below = (count) => {
  state = (Math.imul(state, 1103515245) + 12345) >>> 0;
  return (state >>> 12) % count;
};
const pick = (items) => items[below(items.length)];
const NAMES = ['a', 'b', 'c'];
const path = () =>
  [pick(['a', 'b', 'c', '.', process.cwd()]), ...Array.from({ length: below(3) }, () => pick(NAMES))].join('/');
const inner = () => `${pick(['', 'a/', 'b/', 'c/', 'a/b/'])}${pick(NAMES)}`;
const described = (status) => (status.isDirectory() ? 'folder' : `${status.mode.toString(8)} ${status.size}`);

const CALLS = {
  write: () => fs.writeFileSync(inner(), 'w'.repeat(below(9)), { flag: pick(['w', 'a', 'wx', 'r+']) }),
  read: () => fs.readFileSync(path(), 'utf8'),
  list: () => fs.readdirSync(path()).join(),
  stat: () => described(fs.statSync(path())),
  lstat: () => described(fs.lstatSync(path())),
  mkdir: () => fs.mkdirSync(inner()),
  rmdir: () => fs.rmdirSync(inner()),
  unlink: () => fs.unlinkSync(inner()),
  rename: () => fs.renameSync(inner(), inner()),
  copy: () => fs.copyFileSync(path(), inner()),
  symlink: () => fs.symlinkSync(inner(), inner()),
  readlink: () => fs.readlinkSync(path()),
  // A run cannot change the mode of one of the user's folders.
  chmod: (name = inner()) => fs.statSync(name).isFile() && fs.chmodSync(name, pick([0o700, 0o755])),
  truncate: () => fs.truncateSync(inner(), below(5)),
};

for (let count = 0; count < 400; count++) {
  const name = pick(Object.keys(CALLS));
  try {
    console.error(`chore ${count} ${name} ${JSON.stringify(CALLS[name]())}`);
  } catch (error) {
    console.error(`chore ${count} ${name} ${error.code}`);
  }
}
