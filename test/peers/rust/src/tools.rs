//! What real serde makes of given bytes. Each tool turns lines of stdin into lines of stdout.

use crate::bridge::types::{ObserverSnapshot, PlayerInput};
use std::error::Error;
use std::io::{self, BufRead};

pub fn run(tool: &str) {
    for line in io::stdin().lock().lines() {
        println!("{}", convert(tool, &line.unwrap()).unwrap_or_else(|error| format!("error: {error}").replace('\n', " ")));
    }
}

fn convert(tool: &str, line: &str) -> Result<String, Box<dyn Error>> {
    let snapshot = || rmp_serde::from_slice::<ObserverSnapshot>(&from_hex(line));
    Ok(match tool {
        "reencode-snapshot" => to_hex(&rmp_serde::to_vec_named(&snapshot()?)?),
        "snapshot-to-json" => serde_json::to_value(snapshot()?)?.to_string(),
        "batch-to-json" => serde_json::to_string(&rmp_serde::from_slice::<Vec<PlayerInput>>(&from_hex(line))?)?,
        "json-to-batch" => to_hex(&rmp_serde::to_vec(&serde_json::from_str::<Vec<PlayerInput>>(line)?)?),
        "decode-integer" => rmp_serde::from_slice::<serde_json::Number>(&from_hex(line))?.to_string(),
        "encode-integer" => to_hex(&rmp_serde::to_vec(&serde_json::from_str::<serde_json::Number>(line)?)?),
        _ => panic!("there is no tool {tool}"),
    })
}

fn from_hex(text: &str) -> Vec<u8> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
