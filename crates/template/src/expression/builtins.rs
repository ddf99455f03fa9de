//! The functions of the expr language. Most are a template function under another name.

use super::operators::{member, order};
use crate::Cause;
use crate::error::{Result, invalid, refuse};
use crate::functions::{AtLeast, Call, Entry, Exactly, Function, duration, ok, parse_time};
use crate::value::Value;

const WITH_PREDICATE: &str = "all any none one count filter map sum find findIndex findLast";

const FUNCTIONS: &[Entry] = &[
    ("lower upper first last keys values uniq reverse", Exactly(1), |c| like(c, c.name, &[0])),
    ("trimPrefix trimSuffix hasPrefix hasSuffix repeat", Exactly(2), |c| like(c, c.name, &[1, 0])),
    ("now", Exactly(0), |c| like(c, "now", &[])),
    ("concat", AtLeast(1), |c| Function::find("concat")?.call(c, c.values)),
    ("trim", AtLeast(1), |c| if c.values.len() == 1 { like(c, "trim", &[0]) } else { like(c, "trimAll", &[1, 0]) }),
    ("split", Exactly(2), |c| like(c, "splitList", &[1, 0])),
    ("replace", Exactly(3), |c| like(c, "replace", &[1, 2, 0])),
    ("join", AtLeast(1), |c| {
        Function::find("join")?.call(c, &[c.values.get(1).cloned().unwrap_or("".into()), c.any(0).clone()])
    }),
    ("string", Exactly(1), |c| like(c, "toString", &[0])),
    ("toJSON", Exactly(1), |c| like(c, "toPrettyJson", &[0])),
    ("fromJSON", Exactly(1), |c| like(c, "mustFromJson", &[0])),
    ("toBase64", Exactly(1), |c| like(c, "b64enc", &[0])),
    ("fromBase64", Exactly(1), |c| like(c, "b64dec", &[0])),
    ("len", Exactly(1), |c| match c.any(0) {
        Value::Nil => Err(Cause::Absent("the length".into())),
        Value::Text(text) => ok(text.chars().count() as i64),
        other => ok(other.length()? as i64),
    }),
    ("get", Exactly(2), |c| ok(member(c, c.any(0), c.any(1)).unwrap_or_default())),
    ("indexOf", Exactly(2), |c| ok(c.str(0)?.find(c.str(1)?).map_or(-1, |at| at as i64))),
    ("lastIndexOf", Exactly(2), |c| ok(c.str(0)?.rfind(c.str(1)?).map_or(-1, |at| at as i64))),
    ("int", Exactly(1), |c| match c.any(0) {
        Value::Text(text) => ok(text.parse::<i64>().map_err(invalid)?),
        other => ok(other.to_int()),
    }),
    ("float", Exactly(1), |c| match c.any(0) {
        Value::Text(text) => ok(text.parse::<f64>().map_err(invalid)?),
        other => ok(other.to_float()),
    }),
    ("abs", Exactly(1), |c| if let Value::Int(n) = c.any(0) { ok(n.wrapping_abs()) } else { ok(real(c)?.abs()) }),
    ("ceil", Exactly(1), |c| ok(real(c)?.ceil())),
    ("floor", Exactly(1), |c| ok(real(c)?.floor())),
    ("round", Exactly(1), |c| ok(real(c)?.round())),
    ("min max", AtLeast(1), extreme),
    ("sort", Exactly(1), sorted),
    ("duration", Exactly(1), |c| duration(c.str(0)?).map(|length| Value::Duration(length.as_nanos() as i64))),
    ("date", Exactly(1), parse_time),
];

#[derive(Clone, Copy, Debug)]
pub enum Builtin {
    /// It takes a list and a predicate.
    Each(&'static str),
    Plain(Function),
}

impl Builtin {
    pub fn find(name: &str) -> Option<Self> {
        let each = WITH_PREDICATE.split(' ').find(|known| *known == name).map(Self::Each);
        each.or_else(|| Function::among(FUNCTIONS).find(|function| function.name == name).map(Self::Plain))
    }
}

/// Calls the template function `name` with the arguments at `places`.
fn like(call: &Call<'_>, name: &str, places: &[usize]) -> Result<Value> {
    let arguments: Vec<Value> = places.iter().map(|place| call.any(*place).clone()).collect();
    Function::find(name)?.call(call, &arguments).map_err(|cause| match cause {
        Cause::Function { problem, .. } => Cause::Value(problem),
        other => other,
    })
}

fn real(call: &Call<'_>) -> Result<f64> {
    match call.any(0) {
        number @ (Value::Int(_) | Value::Float(_)) => Ok(number.to_float()),
        _ => call.mismatch(0, "a number"),
    }
}

fn extreme(call: &Call<'_>) -> Result<Value> {
    let values = if let [Value::List(_)] = call.values { call.items(0)? } else { call.values };
    call.spend(values.iter().map(Value::text_size).sum())?;
    let best = values.iter().try_fold(values.first().unwrap_or(&Value::Nil), |best, next| match order(next, best) {
        Some(order) => Ok(if order.is_gt() == (call.name == "max") { next } else { best }),
        None => refuse!("cannot compare {} with {}", next.described(), best.described()),
    });
    best.cloned()
}

/// Numbers by size, and anything else as text.
fn sorted(call: &Call<'_>) -> Result<Value> {
    let mut items = call.items(0)?.to_vec();
    if !items.iter().all(|item| matches!(item, Value::Int(_) | Value::Float(_))) {
        return like(call, "sortAlpha", &[0]);
    }
    items.sort_by(|a, b| a.to_float().total_cmp(&b.to_float()));
    call.list(items)
}
