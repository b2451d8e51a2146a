use std::env;

/// A test's repository changes this from one commit to the next.
pub const BUILT_IN_FAULT: &str = "";

pub fn has(flag: &str) -> bool {
    env::args().any(|arg| arg == flag)
}

pub fn value(flag: &str) -> Option<String> {
    env::args().skip_while(|arg| arg != flag).nth(1)
}

pub fn number(flag: &str) -> Option<u64> {
    value(flag).map(|text| text.parse().expect("a whole number"))
}
