//! What the operators make of their values.

use std::cmp::Ordering;

use crate::Cause;
use crate::context::Context;
use crate::error::{Result, refuse};
use crate::functions::{Function, call_method, same};
use crate::value::Value;

pub fn truth(value: &Value) -> Result<bool> {
    match value {
        Value::Bool(flag) => Ok(*flag),
        Value::Nil => Err(Cause::Absent("a boolean".into())),
        other => refuse!("expected true or false, found {}", described(other)),
    }
}

fn described(value: &Value) -> &'static str {
    if matches!(value, Value::Float(_)) { "a number" } else { value.described() }
}

pub fn apply(context: &Context, operator: &str, left: &Value, right: &Value) -> Result<Value> {
    use Value::{Dict, Duration, Float, Int, List, Nil, Text, Time};
    context.spend(left.text_size() + right.text_size())?;
    let mismatch = || match left.is_nil() || right.is_nil() {
        true => Cause::Absent(format!("a value for {operator}")),
        false => Cause::Value(format!("{operator} does not work on {} and {}", described(left), described(right))),
    };
    Ok(match (operator, left, right) {
        ("==" | "!=", ..) => (equal(context, left, right)? == (operator == "==")).into(),
        ("<", ..) => order(left, right).ok_or_else(mismatch)?.is_lt().into(),
        ("<=", ..) => order(left, right).ok_or_else(mismatch)?.is_le().into(),
        (">", ..) => order(left, right).ok_or_else(mismatch)?.is_gt().into(),
        (">=", ..) => order(left, right).ok_or_else(mismatch)?.is_ge().into(),
        ("in", _, List(list)) => {
            let mut answers = list.items.iter().map(|item| equal(context, left, item));
            answers.find(|answer| *answer != Ok(false)).unwrap_or(Ok(false))?.into()
        }
        ("in", Text(key), Dict(dict)) => dict.get(key).is_some().into(),
        ("in", _, Nil) | ("matches" | "contains" | "startsWith" | "endsWith", Nil, _) => false.into(),
        ("matches", Text(_), Text(_)) => {
            Function::find("mustRegexMatch")?.call(context, &[right.into(), left.into()])?
        }
        ("contains", Text(text), Text(part)) => text.contains(&**part).into(),
        ("startsWith", Text(text), Text(part)) => text.starts_with(&**part).into(),
        ("endsWith", Text(text), Text(part)) => text.ends_with(&**part).into(),
        ("..", Int(from), Int(to)) => context.list(*from..=*to)?,
        ("+", Text(a), Text(b)) => context.concat([Ok(a), Ok(b)], "")?,
        ("-", Time(_), Time(_)) => call_method(context, left, "Sub", &[right.into()])?,
        ("+", Time(_), Duration(_)) => call_method(context, left, "Add", &[right.into()])?,
        ("+", Duration(_), Time(_)) => call_method(context, right, "Add", &[left.into()])?,
        ("-", Time(_), Duration(length)) => call_method(context, left, "Add", &[Duration(length.wrapping_neg())])?,
        ("+" | "-" | "*", Int(a) | Duration(a), Int(b) | Duration(b)) => {
            let result = match operator {
                "+" => a.wrapping_add(*b),
                "-" => a.wrapping_sub(*b),
                _ => a.wrapping_mul(*b),
            };
            if matches!((left, right), (Int(_), Int(_))) { Int(result) } else { Duration(result) }
        }
        ("%", Int(_), Int(0)) => refuse!("division by zero"),
        ("%", Int(a), Int(b)) => Int(a.wrapping_rem(*b)),
        _ => {
            let (a, b) = number(left).zip(number(right)).ok_or_else(mismatch)?;
            Float(match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                "**" | "^" => a.powf(b),
                _ => return Err(mismatch()),
            })
        }
    })
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) | Value::Duration(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}

pub fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        (Value::Time(a), Value::Time(b)) => Some(a.cmp(b)),
        _ => number(left)?.partial_cmp(&number(right)?),
    }
}

fn equal(context: &Context, left: &Value, right: &Value) -> Result<bool> {
    context.visit(right, 0)?;
    order(left, right).map_or_else(|| same(context, left, right, 0), |order| Ok(order.is_eq()))
}

/// A negative index counts from the end.
fn from_end(index: i64, length: usize) -> i64 {
    if index < 0 { index + length as i64 } else { index }
}

pub fn member(context: &Context, of: &Value, key: &Value) -> Result<Value> {
    context.spend(key.text_size())?;
    match (of, key) {
        (Value::Dict(dict), Value::Text(key)) => Ok(dict.get(key).unwrap_or_default()),
        (Value::List(list), Value::Int(index)) => {
            let place = usize::try_from(from_end(*index, list.items.len())).ok();
            place.and_then(|place| list.items.get(place).cloned()).ok_or_else(|| Cause::Absent(format!("item {index}")))
        }
        (Value::Nil, Value::Text(key)) => Err(Cause::Absent(format!("the field {key:.60}"))),
        (Value::Nil, _) => Err(Cause::Absent("an item".into())),
        (_, Value::Text(key)) => refuse!("{} has no field {key:.60}", described(of)),
        _ => refuse!("{} cannot be indexed with {}", described(of), described(key)),
    }
}

pub fn slice(context: &Context, of: &Value, from: Option<Value>, to: Option<Value>) -> Result<Value> {
    let length = of.length()?;
    let place = |end: Option<Value>, otherwise| match end {
        None => Ok(otherwise),
        Some(Value::Int(index)) => Ok(from_end(index, length).clamp(0, length as i64) as usize),
        Some(other) => refuse!("the ends of a slice are integers, found {}", described(&other)),
    };
    let to = place(to, length)?;
    let range = place(from, 0)?.min(to)..to;
    match of {
        Value::List(list) => context.list(&list.items[range]),
        Value::Text(text) => context.concat([Ok(String::from_utf8_lossy(&text.as_bytes()[range]))], ""),
        other => refuse!("cannot take a slice of {}", described(other)),
    }
}
