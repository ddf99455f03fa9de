//! A user's action, run in the same sandbox as a health check.

use std::collections::HashMap;
use std::ffi::c_void;

use mlua::{Table, Value as LuaValue};
use serde_json::{Map, Value};
use tiphys_object::Fields;

use super::{ActionError, Offer, Outcome, Parameters};
use crate::lua::{execute, sandbox};

/// A table can hold itself, or hold the same large value many times.
const DEEPEST: usize = 100;
const MOST_BYTES: usize = 16 << 20;
const TOO_LARGE: ActionError = ActionError::Returned("a value that is too large, or that holds itself");

pub(super) fn discover(object: &Value, code: &str) -> Result<Vec<Offer>, ActionError> {
    let offer = |(name, details): (&String, &Value)| Offer {
        name: name.clone(),
        display_name: details.text(&["displayName"]).into(),
        icon_class: details.text(&["iconClass"]).into(),
        disabled: details["disabled"] == true,
        parameters: details.items(&["params"]).iter().map(|it| it.text(&["name"]).into()).collect(),
    };
    match evaluate(object, "discovery.lua", code, &Parameters::new())? {
        Value::Object(found) => Ok(found.iter().map(offer).collect()),
        Value::Null => Ok(Vec::new()),
        Value::Array(items) if items.is_empty() => Ok(Vec::new()),
        _ => Err(ActionError::Returned("no table of actions by name")),
    }
}

pub(super) fn run(object: &Value, code: &str, parameters: &Parameters) -> Result<Outcome, ActionError> {
    let steps = match evaluate(object, "action.lua", code, parameters)? {
        object @ Value::Object(_) => return Ok(Outcome { object, created: Vec::new() }),
        Value::Array(steps) => steps,
        _ => return Err(ActionError::Returned("neither the object nor a list of {operation, resource}")),
    };
    let (mut patched, mut created) = (None, Vec::new());
    for mut step in steps {
        match (step.pull(&["resource"]).filter(Value::is_object), step.text(&["operation"])) {
            (Some(resource), "create") => created.push(resource),
            (Some(resource), "patch") if patched.is_none() => patched = Some(resource),
            (Some(_), "patch") => return Err(ActionError::Returned("more than one patch")),
            (Some(_), _) => return Err(ActionError::Returned("an operation that is neither create nor patch")),
            (None, _) => return Err(ActionError::Returned("an operation without a resource")),
        }
    }
    Ok(Outcome { object: patched.unwrap_or_else(|| object.clone()), created })
}

fn evaluate(object: &Value, name: &str, code: &str, parameters: &Parameters) -> Result<Value, ActionError> {
    let lua = sandbox(object, true)?;
    lua.globals().raw_set("actionParams", parameters.clone())?;
    let mut reader = Reader { origins: HashMap::new(), room: MOST_BYTES };
    reader.remember(lua.globals().raw_get("obj")?, object)?;
    reader.read(execute(&lua, name, code)?, &Value::Null, 0)
}

/// Turns a script's result into JSON. Lua has no null, no exact large integer, and one kind of empty table, so what
/// the object held decides in those cases.
struct Reader<'a> {
    /// What each of the object's tables was made from. Holding the table keeps its address from being used again.
    origins: HashMap<*const c_void, (Table, &'a Value)>,
    room: usize,
}

impl<'a> Reader<'a> {
    fn remember(&mut self, value: LuaValue, origin: &'a Value) -> mlua::Result<()> {
        let LuaValue::Table(table) = value else { return Ok(()) };
        for (key, inner) in origin.as_object().into_iter().flatten() {
            self.remember(table.raw_get(key.as_str())?, inner)?;
        }
        for (index, inner) in (1..).zip(origin.items(&[])) {
            self.remember(table.raw_get(index)?, inner)?;
        }
        self.origins.insert(table.to_pointer(), (table, origin));
        Ok(())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), ActionError> {
        self.room = self.room.checked_sub(bytes).ok_or(TOO_LARGE)?;
        Ok(())
    }

    /// `before` is what stood in this place.
    fn read(&mut self, value: LuaValue, before: &'a Value, depth: usize) -> Result<Value, ActionError> {
        self.spend(size_of::<Value>())?;
        match value {
            LuaValue::Nil => Ok(Value::Null),
            LuaValue::Boolean(flag) => Ok(flag.into()),
            LuaValue::Integer(whole) => number(whole as f64, before),
            LuaValue::Number(any) => number(any, before),
            LuaValue::String(text) => self.spend(text.as_bytes().len()).map(|()| text.to_string_lossy().into()),
            LuaValue::Table(table) if depth < DEEPEST => self.table(&table, before, depth + 1),
            LuaValue::Table(_) => Err(TOO_LARGE),
            _ => Err(ActionError::Returned("a function where data is needed")),
        }
    }

    fn table(&mut self, table: &Table, before: &'a Value, depth: usize) -> Result<Value, ActionError> {
        let before = self.origins.get(&table.to_pointer()).map_or(before, |(_, origin)| origin);
        let (mut fields, mut items) = (Map::new(), Vec::new());
        for pair in table.pairs() {
            match pair? {
                (LuaValue::String(key), inner) => {
                    let key = key.to_string_lossy();
                    self.spend(key.len())?;
                    let inner = self.read(inner, &before[&key], depth)?;
                    fields.insert(key, inner);
                }
                (LuaValue::Integer(index @ 1..), inner) => {
                    items.push((index, self.read(inner, &before[index as usize - 1], depth)?));
                }
                _ => return Err(ActionError::Returned("a table with a key that is neither text nor a position")),
            }
        }
        if items.is_empty() && (before.is_object() || !fields.is_empty()) {
            for (key, _) in before.as_object().into_iter().flatten().filter(|(_, inner)| inner.is_null()) {
                self.spend(key.len())?;
                fields.entry(key).or_insert(Value::Null);
            }
            return Ok(fields.into());
        }
        if !fields.is_empty() {
            return Err(ActionError::Returned("a table that is both a list and a map"));
        }
        items.sort_by_key(|(index, _)| *index);
        Ok(items.into_iter().map(|(_, item)| item).collect())
    }
}

fn number(value: f64, before: &Value) -> Result<Value, ActionError> {
    match value {
        _ if before.as_f64() == Some(value) => Ok(before.clone()),
        _ if value as i64 as f64 == value => Ok((value as i64).into()),
        _ if value.is_finite() => Ok(value.into()),
        _ => Err(ActionError::Returned("a number that is not finite")),
    }
}
