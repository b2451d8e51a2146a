//! The types of all components and resources, and those that they lead to. A type's id is its offset in `.debug_info`.

use crate::{Outcome, Reader};
use gimli::{AttributeValue, DebuggingInformationEntry, DwAt, Dwarf, EntriesTreeNode, Operation, UnitRef};
use serde_json::{json, Map, Value};
use std::collections::{HashMap, HashSet};

type Entry<'a, 'file> = DebuggingInformationEntry<'a, 'a, Reader<'file>>;
type Node<'a, 'tree, 'file> = EntriesTreeNode<'a, 'a, 'tree, Reader<'file>>;

/// hooks.rs has one such function for each type that Bevy registers.
const MARKER: &str = "sr_tape_marker<";

#[derive(Default)]
struct Index {
    /// Each type's unit, its place in that, and its whole name.
    types: HashMap<u64, (usize, gimli::UnitOffset, String)>,
    roots: Vec<(u64, u64)>,
    /// A vtable's address, its trait, and the id of its own type, which names the type that it is for.
    vtables: Vec<(u64, String, u64)>,
}

pub fn of(dwarf: &Dwarf<Reader>) -> Outcome<Value> {
    let (mut index, mut units, mut headers) = (Index::default(), Vec::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        visit(unit.unit_ref(dwarf), units.len(), unit.entries_tree(None)?.root()?, "", &mut index)?;
        units.push(unit);
    }
    let (mut types, mut vtables, mut traits) = (Map::new(), Vec::new(), HashSet::new());
    let mut wanted: Vec<u64> = index.roots.iter().map(|root| root.1).collect();
    while let Some(id) = wanted.pop() {
        let Some((unit, offset, name)) = index.types.get(&id).filter(|_| !types.contains_key(&id.to_string())) else { continue };
        let unit = units[*unit].unit_ref(dwarf);
        let mut described = describe(unit, unit.entries_tree(Some(*offset))?.root()?, &mut wanted)?;
        described["name"] = json!(name);
        types.insert(id.to_string(), described);
        let Some(bound) = name.trim_start_matches('(').strip_prefix("dyn ").and_then(|bounds| bounds.split([' ', ')']).next()) else { continue };
        if traits.insert(bound) {
            for vtable in index.vtables.iter().filter(|vtable| vtable.1 == bound) {
                wanted.push(vtable.2);
                vtables.push(vtable);
            }
        }
    }
    Ok(json!({ "types": types, "roots": index.roots, "vtables": vtables }))
}

fn visit<'file>(unit: UnitRef<Reader<'file>>, number: usize, node: Node<'_, '_, 'file>, scope: &str, index: &mut Index) -> Outcome<()> {
    let mut children = node.children();
    while let Some(child) = children.next()? {
        let entry = child.entry();
        match entry.tag() {
            gimli::DW_TAG_namespace => {
                let inner = format!("{scope}{}::", name_of(unit, entry)?);
                visit(unit, number, child, &inner, index)?;
            }
            gimli::DW_TAG_subprogram if scope.ends_with("::sr_tape::") && name_of(unit, entry)?.starts_with(MARKER) => {
                let address = entry.attr_value(gimli::DW_AT_low_pc)?.map(|value| unit.attr_address(value)).transpose()?.flatten();
                let mut parameters = child.children();
                while let Some(parameter) = parameters.next()? {
                    if parameter.entry().tag() == gimli::DW_TAG_template_type_parameter {
                        index.roots.extend(address.filter(|address| *address > 0).zip(reference(unit, parameter.entry(), gimli::DW_AT_type)?));
                    }
                }
            }
            gimli::DW_TAG_variable => index.vtables.extend(vtable_of(unit, entry)?),
            gimli::DW_TAG_subprogram | gimli::DW_TAG_member | gimli::DW_TAG_variant_part | gimli::DW_TAG_template_type_parameter => {}
            _ => {
                let name = format!("{scope}{}", name_of(unit, entry)?);
                let id = entry.offset().to_debug_info_offset(&unit.header).ok_or("a type is outside .debug_info")?;
                index.types.insert(id.0 as u64, (number, entry.offset(), name.clone()));
                if entry.tag() == gimli::DW_TAG_structure_type {
                    visit(unit, number, child, &format!("{name}::"), index)?;
                }
            }
        }
    }
    Ok(())
}

/// A vtable is a variable with a name like `<Type as Trait>::{vtable}`.
fn vtable_of<'file>(unit: UnitRef<Reader<'file>>, entry: &Entry<'_, 'file>) -> Outcome<Option<(u64, String, u64)>> {
    let name = name_of(unit, entry)?;
    let Some((_, bound)) = name.strip_suffix(">::{vtable}").and_then(|pair| pair.rsplit_once(" as ")) else { return Ok(None) };
    let Some(AttributeValue::Exprloc(location)) = entry.attr_value(gimli::DW_AT_location)? else { return Ok(None) };
    let address = match location.operations(unit.encoding()).next()? {
        Some(Operation::Address { address }) => address,
        Some(Operation::AddressIndex { index }) => unit.address(index)?,
        _ => 0,
    };
    Ok(reference(unit, entry, gimli::DW_AT_type)?.filter(|_| address > 0).map(|id| (address, bound.to_string(), id)))
}

/// An entry with its parts, nested as in DWARF. The types that it names are added to `wanted`.
fn describe<'file>(unit: UnitRef<Reader<'file>>, node: Node<'_, '_, 'file>, wanted: &mut Vec<u64>) -> Outcome<Value> {
    let entry = node.entry();
    let tag = entry.tag().static_string().unwrap_or_default().trim_start_matches("DW_TAG_");
    let mut described = json!({ "tag": tag, "name": name_of(unit, entry)? });
    if let Some(id) = reference(unit, entry, gimli::DW_AT_containing_type)?.or(reference(unit, entry, gimli::DW_AT_type)?) {
        described["type"] = json!(id);
        wanted.push(id);
    }
    let numbers = [("size", gimli::DW_AT_byte_size), ("align", gimli::DW_AT_alignment), ("offset", gimli::DW_AT_data_member_location), ("count", gimli::DW_AT_count)];
    for (key, attribute) in numbers {
        if let Some(number) = entry.attr(attribute)?.and_then(|found| found.udata_value()) {
            described[key] = json!(number);
        }
    }
    for attribute in [gimli::DW_AT_discr_value, gimli::DW_AT_const_value] {
        // As text, since JSON's numbers lose digits.
        described["value"] = match entry.attr_value(attribute)? {
            Some(AttributeValue::Sdata(signed)) => json!(signed.to_string()),
            Some(AttributeValue::Block(bytes)) => json!(bytes.iter().rev().fold(0u128, |sum, byte| sum << 8 | u128::from(*byte)).to_string()),
            Some(other) => json!(other.udata_value().map(|unsigned| unsigned.to_string())),
            None => continue,
        };
    }
    let (mut parts, mut children) = (Vec::new(), node.children());
    while let Some(child) = children.next()? {
        if !matches!(child.entry().tag(), gimli::DW_TAG_subprogram | gimli::DW_TAG_structure_type) {
            parts.push(describe(unit, child, wanted)?);
        }
    }
    described["parts"] = json!(parts);
    Ok(described)
}

fn name_of<'file>(unit: UnitRef<Reader<'file>>, entry: &Entry<'_, 'file>) -> Outcome<String> {
    let name = entry.attr_value(gimli::DW_AT_name)?.map(|value| unit.attr_string(value)).transpose()?;
    Ok(name.map(|text| text.to_string_lossy().into_owned()).unwrap_or_default())
}

fn reference<'file>(unit: UnitRef<Reader<'file>>, entry: &Entry<'_, 'file>, attribute: DwAt) -> Outcome<Option<u64>> {
    Ok(match entry.attr_value(attribute)? {
        Some(AttributeValue::UnitRef(offset)) => offset.to_debug_info_offset(&unit.header).map(|found| found.0 as u64),
        Some(AttributeValue::DebugInfoRef(offset)) => Some(offset.0 as u64),
        _ => None,
    })
}
