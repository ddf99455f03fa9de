//! Truth, comparison, defaults and types.

use std::cmp::Ordering;

use super::{AtLeast, Call, Entry, Exactly, ok};
use crate::context::Context;
use crate::error::{Result, refuse};
use crate::value::Value;

pub const FUNCTIONS: &[Entry] = &[
    // The evaluator has already stopped at an argument that decides these two.
    ("and or", AtLeast(1), |c| ok(c.any(c.values.len() - 1))),
    ("not empty", Exactly(1), |c| ok(!c.any(0).is_true())),
    ("all", AtLeast(0), |c| ok(c.values.iter().all(Value::is_true))),
    ("any", AtLeast(0), |c| ok(c.values.iter().any(Value::is_true))),
    ("eq", AtLeast(2), |c| ok(equals_any(c)?)),
    ("ne", Exactly(2), |c| ok(!equals_any(c)?)),
    ("lt", Exactly(2), |c| ok(order(c)?.is_lt())),
    ("le", Exactly(2), |c| ok(order(c)?.is_le())),
    ("gt", Exactly(2), |c| ok(order(c)?.is_gt())),
    ("ge", Exactly(2), |c| ok(order(c)?.is_ge())),
    ("deepEqual", Exactly(2), |c| ok(same(c, c.any(0), c.any(1), 0)?)),
    ("default", AtLeast(1), |c| ok(c.values.get(1).filter(|given| given.is_true()).unwrap_or(c.any(0)))),
    ("coalesce", AtLeast(0), |c| ok(c.values.iter().find(|value| value.is_true()).unwrap_or(&Value::Nil))),
    ("ternary", Exactly(3), |c| ok(c.any(usize::from(!c.bool(2)?)))),
    ("call", AtLeast(1), super::helpers::call),
    ("fail", Exactly(1), |c| refuse!("{}", c.str(0)?)),
    ("typeOf", Exactly(1), |c| ok(c.any(0).type_name())),
    ("typeIs", Exactly(2), |c| ok(c.str(0)? == c.any(1).type_name())),
    ("typeIsLike", Exactly(2), |c| ok([c.str(0)?, &format!("*{}", c.str(0)?)].contains(&c.any(1).type_name()))),
    ("kindOf", Exactly(1), |c| ok(c.any(0).kind())),
    ("kindIs", Exactly(2), |c| ok(c.str(0)? == c.any(1).kind())),
];

fn incomparable<T>(a: &Value, b: &Value) -> Result<T> {
    refuse!("cannot compare {} with {}", a.described(), b.described())
}

fn equals_any(call: &Call<'_>) -> Result<bool> {
    let first = call.any(0);
    for other in &call.values[1..] {
        let comparable = first.kind() == other.kind() && !matches!(first, Value::List(_) | Value::Dict(_));
        if !comparable && !first.is_nil() && !other.is_nil() {
            return incomparable(first, other);
        }
        if same(call, first, other, 0)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn order(call: &Call<'_>) -> Result<Ordering> {
    match (call.any(0), call.any(1)) {
        (Value::Int(a) | Value::Duration(a), Value::Int(b) | Value::Duration(b)) => Ok(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b).unwrap_or(Ordering::Greater)),
        (Value::Text(a), Value::Text(b)) => Ok(a.cmp(b)),
        (a, b) => incomparable(a, b),
    }
}

/// Whether two values have the same type and content.
pub fn same(context: &Context, a: &Value, b: &Value, depth: usize) -> Result<bool> {
    let depth = context.visit(a, depth)?;
    let all_same = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>| {
        pairs.map(|(a, b)| same(context, a, b, depth)).find(|outcome| *outcome != Ok(true)).unwrap_or(Ok(true))
    };
    Ok(match (a, b) {
        (Value::Nil, Value::Nil) => true,
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Int(a), Value::Int(b)) | (Value::Duration(a), Value::Duration(b)) => a == b,
        (Value::Float(a), Value::Float(b)) => a == b,
        (Value::Text(a), Value::Text(b)) | (Value::Version(a), Value::Version(b)) => a == b,
        (Value::Time(a), Value::Time(b)) => a == b,
        (Value::List(a), Value::List(b)) => {
            a.items.len() == b.items.len() && all_same(&mut a.items.iter().zip(&b.items))?
        }
        (Value::Dict(a), Value::Dict(b)) => {
            let (a, b) = (context.entries(a)?, context.entries(b)?);
            a.iter().map(|(key, _)| key).eq(b.iter().map(|(key, _)| key))
                && all_same(&mut a.iter().zip(&b).map(|((_, a), (_, b))| (a, b)))?
        }
        _ => false,
    })
}
