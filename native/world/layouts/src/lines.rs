//! Each function's file, and the addresses in it at which a line begins.

use crate::{Outcome, Reader};
use gimli::Dwarf;
use serde_json::{json, Value};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Default)]
struct Function {
    file: PathBuf,
    start: u64,
    has_frame: bool,
    /// Whether the function returns from there.
    rows: BTreeMap<u64, bool>,
}

/// rustc gives each function a section, and so a sequence, of its own.
pub fn of(dwarf: &Dwarf<Reader>) -> Outcome<Value> {
    let mut files: BTreeMap<PathBuf, Vec<Value>> = BTreeMap::new();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let Some(program) = unit.line_program.clone() else { continue };
        let (mut rows, mut open) = (program.rows(), None::<Function>);
        while let Some((header, row)) = rows.next_row()? {
            if row.end_sequence() {
                // The linker leaves the functions that it drops at address 0.
                if let Some(Function { file, start, rows, .. }) = open.take().filter(|function| function.start > 0) {
                    let rows: Vec<_> = rows.into_iter().collect();
                    files.entry(file).or_default().push(json!({ "start": start, "end": row.address(), "rows": rows }));
                }
                continue;
            }
            if open.is_none() {
                let mut file: PathBuf = unit.comp_dir.iter().map(|folder| folder.to_string_lossy().into_owned()).collect();
                let names = row.file(header).into_iter().flat_map(|entry| entry.directory(header).into_iter().chain([entry.path_name()]));
                for name in names {
                    file.push(&*dwarf.attr_string(&unit, name)?.to_string_lossy());
                }
                open = Some(Function { file, start: row.address(), ..Function::default() });
            }
            let Some(function) = &mut open else { continue };
            function.has_frame |= row.prologue_end();
            if function.has_frame && (row.line().is_some() || row.epilogue_begin()) {
                *function.rows.entry(row.address()).or_default() |= row.epilogue_begin();
            }
        }
    }
    Ok(serde_json::to_value(files)?)
}
