#!/bin/sh
# Cargo calls this in place of rustc for a traced build. The game's crates get their types in DWARF, and for coverage
# points in their source. bevy_ecs is compiled from a copy that has hooks.rs in it. builds/traced/build.ts sets the variables.
set -e
rustc=$1
case " $* " in *" -vV "* | *" --print"*) exec "$@" ;; esac
[ -z "$SR_TAPE_SOURCES" ] || set -- "$@" -L "dependency=$SR_TAPE_SOURCES"
case " $* " in *" build_script_"* | *" proc-macro "*) exec "$@" ;; esac
set -- "$@" -C force-frame-pointers=yes -C strip=none -C split-debuginfo=off

case "$CARGO_CRATE_NAME $CARGO_PKG_VERSION" in "bevy_ecs 0.1"[6-9].* | "bevy_ecs 0.20."*) has_hooks=1 ;; *) has_hooks= ;; esac
if [ -n "$has_hooks" ]; then
  # Under this name it is not taken for the game's source.
  copy="$CARGO_TARGET_DIR/registry/src/bevy_ecs-$CARGO_PKG_VERSION-$$"
  mkdir -p "$copy"
  cp -R "$CARGO_MANIFEST_DIR/src" "$CARGO_MANIFEST_DIR/README.md" "$copy"
  cp "$(dirname "$0")/hooks.rs" "$copy/src/sr_tape.rs"
  echo 'mod sr_tape;' >>"$copy/src/lib.rs"
  find "$copy/src" -path '*/src/component*.rs' -exec sed -i -E \
    -e 's/fn new(_resource)?<T: (Component|Resource)>\(\) -> Self \{$/& crate::sr_tape::add_type::<T>(true);/' \
    -e 's/fn new_non_send<T: Any>\(.*\{$/& crate::sr_tape::add_type::<T>(false);/' {} +
  sed -i -E 's/pub fn run\(&mut self, world: &mut World\) \{$/& let _update = crate::sr_tape::Update::begin(world);/' "$copy/src/schedule/schedule.rs"
  sed -i -E 's/^ *if archetype\.has_(insert|remove)_hook\(\) \{$/crate::sr_tape::note_move(entity, caller); &/' "$copy/src/world/deferred_world.rs"
  sed -i -E 's/^ *(let result = )?f\((self|guard\.world), value_mut\);?$/let _loan = crate::sr_tape::Loan::of::<R>(\&value_mut); &/' "$copy/src/world/mod.rs"
  for hook in 'add_type::<T>(true)' Update::begin note_move Loan::of; do
    grep -rqF "crate::sr_tape::$hook" "$copy/src" || { echo "error: sr-tape does not know the source of bevy_ecs $CARGO_PKG_VERSION" >&2 && exit 1; }
  done
  # Cargo would take files that are newer than its own start for changed, and compile Bevy again in every build.
  find "$copy" -type f -exec touch -t 200101010000 {} +
  for word; do
    shift
    case $word in *src/lib.rs) word="$copy/src/lib.rs" ;; esac
    set -- "$@" "$word"
  done
  [ "$CARGO_PKG_VERSION_MINOR" -gt 16 ] || set -- "$@" --cfg sr_tape_has_plain_rows
  [ "$CARGO_PKG_VERSION_MINOR" -gt 18 ] || set -- "$@" --cfg sr_tape_has_resource_ids
  case " $* " in *" --cap-lints "*) ;; *) set -- "$@" --cap-lints allow ;; esac
  exec "$@" --cfg 'feature="track_location"' -C debuginfo=0
fi

# Cargo caps the lints of every crate that is not the user's own.
case " $* " in *" --cap-lints "*) exec "$@" -C debuginfo=0 ;; esac
case " $* " in *" opt-level="[123sz]*) touch "$SR_TAPE_IF_OPTIMISED" ;; esac
if [ -n "$SR_TAPE_UNOPTIMISED" ]; then
  # Without optimisation, rustc would turn on assertions that the user's build lacks.
  case " $* " in *" debug-assertions"*) ;; *" opt-level="[123sz]*) set -- "$@" -C debug-assertions=off ;; esac
  set -- "$@" -C opt-level=0
fi
if [ -n "$SR_TAPE_SOURCES" ]; then
  points="$SR_TAPE_SOURCES/libsr_tape_points.rlib"
  flock "$points.lock" sh -c '[ -e "$0" ] || "$@" -o "$0"' "$points" \
    "$rustc" --edition=2021 --crate-type=rlib --crate-name=sr_tape_points -O "$(dirname "$0")/points.rs"
  # Each such build starts clean, so the cache of incremental compilation would only cost time.
  for word; do
    shift
    case $word in incremental=*) word=debuginfo=2 ;; esac
    set -- "$@" "$word"
  done
  set -- "$@" --extern "sr_tape_points=$points" --cap-lints allow
  export LD_PRELOAD="$SR_TAPE_SOURCE_READER"
fi
exec "$@" -C debuginfo=2
