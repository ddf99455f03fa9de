//! A user's script, run in an interpreter of its own that can reach nothing but the object.

mod meter;
mod pattern;
#[cfg(test)]
mod tests;

use std::{rc::Rc, sync::OnceLock};

use mlua::{HookTriggers, Lua, LuaOptions, StdLib, Value as LuaValue, VmState, chunk::ChunkMode};
use serde_json::Value;
use tiphys_spec::{HealthCode, HealthScript};

use self::meter::Meter;
use crate::Health;

/// What a script may allocate, besides the object.
const MEMORY_MIB: usize = 16;

/// How many instructions run between two looks at the limits.
const STEPS_PER_CHECK: u32 = 100;

/// Messages end up in an application's status.
const MESSAGE_CHARS: usize = 4096;

#[derive(Debug, thiserror::Error)]
#[error("it used more than {MEMORY_MIB} MiB of memory")]
struct OutOfMemory;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("failed: {}", .0.to_string().lines().next().unwrap_or_default())]
    Lua(#[from] mlua::Error),
    #[error("returned a value of type {0}; it must return a table with a status")]
    NotATable(&'static str),
    #[error("returned the status {0:?}; use Healthy, Progressing, Suspended, Degraded, Missing or Unknown")]
    Status(String),
}

/// A script that returns nothing, or an empty table, says that the object has no health.
pub(crate) fn assess(object: &Value, script: &HealthScript) -> Option<Health> {
    let mut health = run(object, script)
        .unwrap_or_else(|failure| Some(Health::new(HealthCode::Unknown, format!("The health script {failure}"))))?;
    if let Some((end, _)) = health.message.char_indices().nth(MESSAGE_CHARS) {
        health.message = format!("{}…", &health.message[..end]);
    }
    Some(health)
}

fn run(object: &Value, script: &HealthScript) -> Result<Option<Health>, Failure> {
    let lua = sandbox(object, script.use_open_libs)?;
    match execute(&lua, "health.lua", &script.lua)? {
        LuaValue::Nil => Ok(None),
        LuaValue::Table(table) if table.is_empty() => Ok(None),
        LuaValue::Table(table) => {
            let text = |key| -> mlua::Result<String> {
                Ok(lua.coerce_string(table.raw_get(key)?)?.map(|text| text.to_string_lossy()).unwrap_or_default())
            };
            Ok(Some(Health::new(health_code(text("status")?)?, text("message")?)))
        }
        other => Err(Failure::NotATable(other.type_name())),
    }
}

fn health_code(status: String) -> Result<HealthCode, Failure> {
    status.parse().ok().filter(|_| !status.is_empty()).ok_or(Failure::Status(status))
}

pub(crate) fn execute(lua: &Lua, name: &str, code: &str) -> mlua::Result<LuaValue> {
    match lua.load(code).set_name(format!("={name}")).set_mode(ChunkMode::Text).call(()) {
        Err(mlua::Error::MemoryError(_)) => Err(mlua::Error::external(OutOfMemory)),
        outcome => outcome,
    }
}

pub(crate) fn sandbox(object: &Value, open_libs: bool) -> mlua::Result<Lua> {
    let extra = if open_libs { StdLib::STRING | StdLib::MATH } else { StdLib::NONE };
    let lua = Lua::new_with(StdLib::TABLE | StdLib::OS | extra, LuaOptions::new())?;
    let converted = to_lua(&lua, object)?;
    let meter = Rc::new(Meter::start());
    let find = pattern::finder(&lua, Rc::clone(&meter))?;
    let out_of_memory = lua.create_function(|_, ()| Err::<(), _>(mlua::Error::external(OutOfMemory)))?;
    lua.load(prelude(&lua)?).set_mode(ChunkMode::Binary).call::<()>((find, out_of_memory, converted))?;
    lua.set_memory_limit(lua.used_memory() + (MEMORY_MIB << 20))?;
    lua.set_hook(HookTriggers::new().every_nth_instruction(STEPS_PER_CHECK), move |_, _| {
        meter.spend(STEPS_PER_CHECK as usize).map(|()| VmState::Continue)
    })?;
    Ok(lua)
}

/// The code that trims the libraries, compiled once: compiling it costs more than running most scripts.
fn prelude(lua: &Lua) -> mlua::Result<&'static [u8]> {
    static COMPILED: OnceLock<Vec<u8>> = OnceLock::new();
    if let Some(compiled) = COMPILED.get() {
        return Ok(compiled);
    }
    let function = lua.load(include_str!("lua/sandbox.lua")).set_name("=library").into_function()?;
    Ok(COMPILED.get_or_init(|| function.dump(false)))
}

fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<LuaValue> {
    Ok(match value {
        Value::Null => LuaValue::Nil,
        Value::Bool(flag) => LuaValue::Boolean(*flag),
        Value::Number(number) => number.as_f64().map_or(LuaValue::Nil, LuaValue::Number),
        Value::String(text) => LuaValue::String(lua.create_string(text)?),
        Value::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            items.iter().try_for_each(|item| table.raw_push(to_lua(lua, item)?))?;
            LuaValue::Table(table)
        }
        Value::Object(map) => {
            let table = lua.create_table_with_capacity(0, map.len())?;
            map.iter().try_for_each(|(key, item)| table.raw_set(key.as_str(), to_lua(lua, item)?))?;
            LuaValue::Table(table)
        }
    })
}
