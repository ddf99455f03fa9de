//! Rules that name fields to leave out of a comparison.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::jq::Program;

/// A rule that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RuleError {
    /// A JSON pointer without its leading slash.
    #[error("the JSON pointer {0:?} must start with a slash")]
    Pointer(String),
    /// A jq expression that does not compile.
    #[error("the jq expression {0:?} is not valid")]
    Syntax(String),
    /// A jq expression that reaches outside the object, or whose cost cannot be counted.
    #[error("the jq expression {expression:?} uses `{word}`, which a path expression may not")]
    Forbidden {
        /// The expression.
        expression: String,
        /// The keyword, function or operator.
        word: String,
    },
    /// A jq expression that is past the limit on its size.
    #[error("the jq expression {0:?} is too long, or has too many operators or brackets")]
    TooLong(String),
    /// A jq expression that went past the limit on its steps or its depth.
    #[error("the jq expression {0:?} takes too many steps, or builds too much")]
    Costly(String),
}

/// Fields named by JSON pointers, by jq path expressions, or by who manages them.
#[derive(Clone, Debug, Default)]
pub struct Ignore {
    paths: Vec<Vec<String>>,
    programs: Vec<Arc<Program>>,
    managers: Vec<String>,
}

impl Ignore {
    /// Adds one rule.
    pub fn add(&mut self, pointers: &[String], jq: &[String], managers: &[String]) -> Result<(), RuleError> {
        for pointer in pointers {
            let steps = pointer.strip_prefix('/').ok_or_else(|| RuleError::Pointer(pointer.clone()))?;
            self.paths.push(steps.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect());
        }
        for expression in jq {
            self.programs.push(Program::compile(expression)?);
        }
        self.managers.extend_from_slice(managers);
        Ok(())
    }

    /// `object` with null in place of every field that a pointer or an expression names.
    pub fn blank(&self, mut object: Value) -> Result<Value, RuleError> {
        self.marks(&object)?.blank(&mut object);
        Ok(object)
    }

    pub(crate) fn trusts(&self, manager: &str) -> bool {
        self.managers.iter().any(|trusted| trusted == manager)
    }

    pub(crate) fn names_paths(&self) -> bool {
        !self.paths.is_empty() || !self.programs.is_empty()
    }

    pub(crate) fn marks(&self, object: &Value) -> Result<Marks, RuleError> {
        let mut marks = Marks::default();
        for path in self.paths.iter().cloned().chain(Program::paths(&self.programs, object)?) {
            path.into_iter().fold(&mut marks, |node, step| node.children.entry(step).or_default()).marked = true;
        }
        Ok(marks)
    }
}

/// The places in one object that rules name. List positions are spelt as numbers.
#[derive(Default)]
pub(crate) struct Marks {
    pub marked: bool,
    pub children: BTreeMap<String, Marks>,
}

impl Marks {
    pub fn erase(&self, value: &mut Value) {
        let stays = |step: &str, child: &mut Value| {
            self.children.get(step).inspect(|marks| marks.erase(child)).is_none_or(|marks| !marks.marked)
        };
        let mut positions = (0_usize..).map(|position| position.to_string());
        match value {
            Value::Array(items) => items.retain_mut(|item| stays(&positions.next().unwrap_or_default(), item)),
            Value::Object(map) => map.retain(|name, child| stays(name, child)),
            _ => {}
        }
    }

    fn blank(&self, value: &mut Value) {
        if self.marked {
            *value = Value::Null;
        }
        for (step, marks) in &self.children {
            let child = match value {
                Value::Array(items) => step.parse().ok().and_then(|index: usize| items.get_mut(index)),
                _ => value.get_mut(step),
            };
            if let Some(child) = child {
                marks.blank(child);
            }
        }
    }
}
