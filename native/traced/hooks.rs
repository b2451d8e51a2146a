//! A module that a traced build adds to its copy of `bevy_ecs`. It shows the `World` to the shim, and changes nothing.
//! rustc.sh puts in the calls, and ../shim/world/world.h has the other side. Bevy is often not optimised, so the
//! shim is given whole columns.

extern crate std;

use crate::change_detection::{DetectChanges, MaybeLocation};
use crate::component::ComponentId;
use crate::entity::Entity;
use crate::storage::TableRow;
use crate::world::World;
use core::any::{type_name, TypeId};
use core::ffi::{c_char, c_void};
use core::ptr::null;
use std::sync::OnceLock;

#[repr(C)]
struct Text(*const u8, usize);

#[repr(C)]
struct Place {
    file: Text,
    line: u32,
    tick: u32,
}

#[repr(C)]
struct Bevy {
    show: unsafe extern "C" fn(*mut World),
    find: unsafe extern "C" fn(*mut World, u64, &TypeId, &mut Place) -> *const u8,
}

#[repr(C)]
struct Shim {
    add_type: extern "C" fn(&TypeId, usize, Text, bool),
    begin_update: extern "C" fn(*mut World, usize, &'static Bevy) -> bool,
    end_update: extern "C" fn(bool),
    take_column: extern "C" fn(&TypeId, *const Entity, *const u8, usize) -> bool,
    note_move: extern "C" fn(u64, &Place),
    lend: extern "C" fn(&TypeId, *const u8),
}

unsafe extern "C" {
    fn dlsym(library: *const c_void, name: *const c_char) -> Option<&'static Shim>;
}

fn shim() -> Option<&'static Shim> {
    static SHIM: OnceLock<Option<&'static Shim>> = OnceLock::new();
    *SHIM.get_or_init(|| unsafe { dlsym(null(), c"sr_tape_world".as_ptr()) })
}

fn text(text: &str) -> Text {
    Text(text.as_ptr(), text.len())
}

fn place(caller: MaybeLocation, tick: u32) -> Place {
    let (file, line) = caller.into_option().map_or(("", 0), |at| (at.file(), at.line()));
    Place { file: text(file), line, tick }
}

/// Its address leads to its entry in DWARF, and so to the type's. Its name keeps it from being merged with another.
#[inline(never)]
fn sr_tape_marker<T>() -> &'static str {
    type_name::<T>()
}

pub(crate) fn add_type<T: 'static>(is_send: bool) {
    let marker: fn() -> &'static str = sr_tape_marker::<T>;
    if let Some(shim) = shim() {
        (shim.add_type)(&TypeId::of::<T>(), marker as usize, text(marker()), is_send);
    }
}

/// Lasts for as long as a schedule runs.
pub(crate) struct Update(Option<&'static Shim>);

impl Update {
    pub(crate) fn begin(world: &mut World) -> Self {
        static BEVY: Bevy = Bevy { show, find };
        let id = crate::storage::SparseSetIndex::sparse_set_index(&world.id());
        Self(shim().filter(|shim| (shim.begin_update)(world, id, &BEVY)))
    }
}

impl Drop for Update {
    fn drop(&mut self) {
        if let Some(shim) = self.0 {
            (shim.end_update)(std::thread::panicking());
        }
    }
}

/// Lasts for as long as `resource_scope` has a resource out of the world.
pub(crate) struct Loan(TypeId);

impl Loan {
    pub(crate) fn of<R: 'static>(value: &R) -> Self {
        if let Some(shim) = shim() {
            (shim.lend)(&TypeId::of::<R>(), core::ptr::from_ref(value).cast());
        }
        Self(TypeId::of::<R>())
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(shim) = shim() {
            (shim.lend)(&self.0, null());
        }
    }
}

/// An entity has just got components, or is about to lose some.
pub(crate) fn note_move(entity: Entity, caller: MaybeLocation) {
    if let Some(shim) = shim() {
        (shim.note_move)(entity.to_bits(), &place(caller, 0));
    }
}

unsafe extern "C" fn show(world: *mut World) {
    let (world, Some(shim)) = (unsafe { &*world }, shim()) else { return };
    let take = |id: ComponentId, entities: *const Entity, first: *const u8, count: usize| {
        let type_id = world.components().get_info(id).and_then(|info| info.type_id());
        type_id.is_some_and(|type_id| (shim.take_column)(&type_id, entities, first, count))
    };
    // From 0.19 on, a resource is also a component of an entity of its own.
    let is_component = |id: &ComponentId| world.get_resource_by_id(*id).is_none();
    for id in (0..world.components().len()).map(ComponentId::new) {
        if let Some(value) = world.get_resource_by_id(id) {
            take(id, null(), value.as_ptr(), 1);
        }
    }
    for archetype in world.archetypes().iter().filter(|archetype| !archetype.is_empty()) {
        let table = &world.storages().tables[archetype.table_id()];
        #[cfg(sr_tape_has_plain_rows)]
        let first_row = TableRow::from_u32(0);
        #[cfg(not(sr_tape_has_plain_rows))]
        let first_row = TableRow::new(nonmax::NonMaxU32::ZERO);
        for id in archetype.table_components().filter(is_component) {
            if let Some(first) = unsafe { table.get_component(id, first_row) } {
                take(id, table.entities().as_ptr(), first.as_ptr(), table.entities().len());
            }
        }
        for id in archetype.sparse_set_components().filter(is_component) {
            for entity in archetype.entities().iter().map(|entry| entry.id()) {
                if !world.get_by_id(entity, id).is_some_and(|value| take(id, &entity, value.as_ptr(), 1)) {
                    break;
                }
            }
        }
    }
}

/// Where one value is now, and who last changed it as far as Bevy knows. Entity 0 stands for the resources.
unsafe extern "C" fn find(world: *mut World, entity: u64, type_id: &TypeId, changed: &mut Place) -> *const u8 {
    let world = unsafe { (*world).as_unsafe_world_cell() };
    #[cfg(sr_tape_has_resource_ids)]
    let id = if entity == 0 { world.components().get_resource_id(*type_id) } else { world.components().get_id(*type_id) };
    #[cfg(not(sr_tape_has_resource_ids))]
    let id = world.components().get_id(*type_id);
    let Some(id) = id else { return null() };
    let value = match entity {
        0 => unsafe { world.get_resource_mut_by_id(id) },
        _ => world.get_entity(Entity::from_bits(entity)).ok().and_then(|entity| unsafe { entity.get_mut_by_id(id) }.ok()),
    };
    let Some(value) = value else {
        // A component that is immutable has no `Mut`.
        let entity = (entity != 0).then(|| world.get_entity(Entity::from_bits(entity)).ok()).flatten();
        return entity.and_then(|entity| unsafe { entity.get_by_id(id) }).map_or(null(), |value| value.as_ptr());
    };
    *changed = place(value.changed_by(), value.last_changed().get());
    value.as_ref().as_ptr()
}
