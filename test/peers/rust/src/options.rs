use std::sync::LazyLock;

/// A test's repository changes this from one commit to the next.
const BUILT_IN_FAULT: &str = "";

static ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| std::env::args().collect());

pub fn has(flag: &str) -> bool {
    ARGUMENTS.iter().any(|arg| arg == flag)
}

pub fn value(flag: &str) -> Option<String> {
    ARGUMENTS.iter().skip_while(|arg| *arg != flag).nth(1).cloned()
}

pub fn number(flag: &str) -> Option<u64> {
    value(flag).map(|text| text.parse().expect("a whole number"))
}

pub fn seed() -> u64 {
    number("--seed").unwrap_or(if has("--test-mode") { 42 } else { 0 })
}

pub fn is_faulty(fault: &str) -> bool {
    value("--fault").as_deref().unwrap_or(BUILT_IN_FAULT).split(',').any(|name| name == fault)
}
