//! Each of these differs from one start to the next, and none asks `getrandom`.

use crate::{Case, digest};
use std::io::Read;

static SOMEWHERE: u8 = 0;

pub fn named(name: &str) -> Option<Case> {
    let number = match name {
        "fastrand" => fastrand::u64(..),
        "hashbrown" => digest((0..32).collect::<hashbrown::HashSet<u64>>()),
        "urandom" => {
            let mut bytes = [0; 8];
            std::fs::File::open("/dev/urandom").unwrap().read_exact(&mut bytes).unwrap();
            u64::from_be_bytes(bytes)
        }
        "heap-address" => &raw const *Box::leak(Box::new(0)) as u64,
        "static-address" => &raw const SOMEWHERE as u64,
        _ => return None,
    };
    Some(Box::new(move |_| number / 2))
}
