//! What one run of an expression may cost.
//!
//! Nothing is given back, so the steps also bound the memory. The interpreter passes no state to its values and cannot
//! be told to stop, so the count belongs to the thread, and a run that is past a limit is unwound.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jaq_core::data::HasLut;
use jaq_core::{DataT, Lut};
use jaq_json::Val;

use super::value::Paid;

const MOST_STEPS: usize = 2_000_000;
const BYTES_PER_STEP: usize = 32;
/// No object that Kubernetes stores is larger.
const LONGEST_TEXT: usize = 3 << 20;
/// Values and paths are compared and dropped by recursion.
const DEEPEST: usize = 200;
const MOST_STACK: usize = 512 << 10;

thread_local! {
    static SPENT: Cell<usize> = const { Cell::new(0) };
    static STACK_BASE: Cell<usize> = const { Cell::new(0) };
}

/// Does `work`, unless it goes past a limit.
pub(super) fn limit(work: impl FnOnce()) -> Option<()> {
    SPENT.set(0);
    STACK_BASE.set(stack_position());
    catch_unwind(AssertUnwindSafe(work)).ok()
}

fn stack_position() -> usize {
    let here = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&here)).addr()
}

fn require(holds: bool) {
    if !holds {
        resume_unwind(Box::new(()));
    }
}

pub(super) fn spend(steps: usize) {
    SPENT.set(SPENT.get().saturating_add(steps));
    require(SPENT.get() <= MOST_STEPS);
}

pub(super) fn spend_bytes(bytes: usize) {
    require(bytes <= LONGEST_TEXT);
    spend(1 + bytes / BYTES_PER_STEP);
}

/// Pays for going through `bytes` so many `times`.
pub(super) fn spend_passes(bytes: usize, times: usize) {
    spend(times.saturating_add(bytes.saturating_mul(times) / BYTES_PER_STEP));
}

/// The depth one level below `depth`.
pub(super) fn deeper(depth: usize) -> usize {
    require(depth < DEEPEST);
    depth + 1
}

/// Pays for copying `value` without what its items hold.
pub(super) fn spend_surface(value: &Val) {
    match value {
        Val::TStr(text) | Val::BStr(text) => spend_bytes(text.len()),
        Val::Arr(items) => spend(1 + items.len()),
        Val::Obj(map) => spend(1 + map.len()),
        _ => spend(1),
    }
}

/// Pays for reading all of `value`, and tells what that cost.
pub(super) fn spend_whole(value: &Val) -> usize {
    fn walk(value: &Val, depth: usize) {
        match value {
            Val::Arr(items) => items.iter().for_each(|item| walk(item, deeper(depth))),
            Val::Obj(map) => map.iter().flat_map(<[_; 2]>::from).for_each(|part| walk(part, deeper(depth))),
            scalar => return spend_surface(scalar),
        }
        spend(1);
    }
    let before = SPENT.get();
    walk(value, 0);
    SPENT.get() - before
}

/// The interpreter's types.
pub(super) struct Metered;

impl DataT for Metered {
    type V<'a> = Paid;
    type Data<'a> = Meter<'a>;
}

#[derive(Clone)]
pub(super) struct Meter<'a>(pub &'a Lut<Metered>);

impl<'a> HasLut<'a, Metered> for Meter<'a> {
    /// The interpreter asks for its table at every step.
    fn lut(&self) -> &'a Lut<Metered> {
        spend(1);
        require(STACK_BASE.get().abs_diff(stack_position()) <= MOST_STACK);
        self.0
    }
}
