//! What can be done to a live object, and what comes of doing it.

mod builtin;
mod script;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;
use tiphys_object::{GroupKind, ObjectKey};
use tiphys_spec::ActionScripts;

/// An action's parameters, by name.
pub type Parameters = BTreeMap<String, String>;

/// An action as it is listed for one object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Offer {
    /// What it is run by.
    pub name: String,
    /// What a menu calls it, if that is not its name.
    pub display_name: String,
    /// The class of an icon.
    pub icon_class: String,
    /// It makes no sense in the object's present state.
    pub disabled: bool,
    /// The names of its parameters.
    pub parameters: Vec<String>,
}

/// What an action asks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The object as it should be.
    pub object: Value,
    /// New objects.
    pub created: Vec<Value>,
}

/// Why actions cannot be listed or run.
#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    /// The kind has no such action.
    #[error("{0} has no action {1:?}; see `argocd app actions list`")]
    Unknown(GroupKind, String),
    /// A parameter is absent or wrong.
    #[error("the parameter {0} must be {1}")]
    Parameter(&'static str, &'static str),
    /// The script raised an error or passed a limit.
    #[error("the script failed: {0}")]
    Lua(String),
    /// The script's result cannot be used.
    #[error("the script returned {0}")]
    Returned(&'static str),
}

impl From<mlua::Error> for ActionError {
    fn from(error: mlua::Error) -> Self {
        Self::Lua(error.to_string().lines().next().unwrap_or_default().to_owned())
    }
}

/// The actions of `object`, by name. `scripts` are the user's for its kind.
pub fn offers(object: &Value, scripts: Option<&ActionScripts>) -> Result<Vec<Offer>, ActionError> {
    let mut all = scripts.map_or(Ok(Vec::new()), |scripts| script::discover(object, &scripts.discovery))?;
    if scripts.is_none_or(|scripts| scripts.merge_builtin_actions) {
        all.extend(builtin::of(object).iter().filter_map(|action| action.offer(object)));
    }
    // The sort is stable, so the user's comes first and stays.
    all.sort_by(|one, other| one.name.cmp(&other.name));
    all.dedup_by(|one, other| one.name == other.name);
    Ok(all)
}

/// Runs the user's action `name`, or else the built-in one. As in Argo CD, one that is not offered runs too.
pub fn run(
    object: &Value,
    scripts: Option<&ActionScripts>,
    name: &str,
    parameters: &Parameters,
    now: Timestamp,
) -> Result<Outcome, ActionError> {
    if let Some(own) = scripts.iter().flat_map(|scripts| &scripts.definitions).find(|it| it.name == name) {
        let outcome = script::run(object, &own.lua, parameters)?;
        let is_same = ObjectKey::of(&outcome.object) == ObjectKey::of(object);
        return is_same.then_some(outcome).ok_or(ActionError::Returned("a change to another object than its own"));
    }
    let action = builtin::of(object).iter().find(|action| action.name == name);
    action.ok_or_else(|| ActionError::Unknown(GroupKind::of(object), name.into()))?.run(object, parameters, now)
}
