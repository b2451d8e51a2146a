// Many tests build one of our two crates in a folder of their own. This spares each the compiling of dependencies.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { Sandbox } from './sandbox.ts';

/** Wherever the sandbox's cargo first builds, it finds the dependencies that are compiled in `warm`. */
export function warmCargo(box: Sandbox, warm: string): void {
  if (box.env.PATH?.startsWith(box.root)) return;
  const real = execFileSync('which', ['cargo'], { encoding: 'utf8' }).trim();
  const script = `#!/bin/sh
case $1 in build | test | check)
  case " $* " in *" --release "* | *" --profile release "*) profile=release ;; *) profile=debug ;; esac
  manifest=$(echo " $* " | sed -n 's/.* \\(--manifest-path[ =][^ ]*\\) .*/\\1/p')
  # A traced build has a wrapper, and dependencies of its own.
  [ -z "$RUSTC_WRAPPER" ] || exec "${real}" "$@"
  target=$("${real}" metadata --no-deps --format-version 1 $manifest 2>/dev/null | jq -r .target_directory)
  if [ -n "$target" ] && mkdir -p "$target" && mkdir "$target/$profile" 2>/dev/null; then
    tar -C "${warm}" -c --format=posix --exclude='*server*' --exclude=incremental --exclude='deps/*.r[lm]*' $profile | tar -C "$target" -x
    # The .rlib and .rmeta files are most of its size, and the compiler never changes one in place.
    libraries() { find "${warm}/$profile/deps" -maxdepth 1 -name '*.r[lm]*' ! -name '*server*' -exec cp -p "$@" -t "$target/$profile/deps" {} +; }
    libraries -l 2>/dev/null || libraries
  fi
esac
exec "${real}" "$@"
`;
  box.write('../warm/cargo', script, 0o755);
  box.env.PATH = `${join(box.root, 'warm')}:${box.env.PATH}`;
}
