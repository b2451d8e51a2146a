//! Prints, as JSON, what a traced program's DWARF says of its components and its lines. world/build/dwarf.ts reads that.

mod lines;
mod types;

use gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use std::error::Error;

type Reader<'file> = EndianSlice<'file, LittleEndian>;
type Outcome<Value> = Result<Value, Box<dyn Error>>;

fn main() -> Outcome<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [what, program] = arguments.as_slice() else {
        return Err("usage: layouts types|lines PROGRAM".into());
    };
    let bytes = std::fs::read(program)?;
    let file = object::File::parse(&*bytes)?;
    let dwarf = Dwarf::load(|section| -> Outcome<Reader> {
        let data = file.section_by_name(section.name()).map(|found| found.data()).transpose()?;
        Ok(EndianSlice::new(data.unwrap_or_default(), LittleEndian))
    })?;
    let json = if what == "lines" { lines::of(&dwarf)? } else { types::of(&dwarf)? };
    println!("{json}");
    Ok(())
}
