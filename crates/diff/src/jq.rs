//! jq path expressions, run within limits on their work and their depth.

mod functions;
mod meter;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::slice::from_ref;
use std::sync::{Arc, Mutex, PoisonError};

use jaq_core::load::lex::{Lexer, StrPart, Tok, Token};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Filter, Vars};
use jaq_json::Val;
use serde::Deserialize;
use serde_json::Value;

use self::meter::{Meter, Metered};
use self::value::Paid;
use crate::RuleError;

const MOST_BYTES: usize = 2048;
const MOST_NESTING: usize = 64;
/// The compiler recurses for each of them.
const MOST_OPERATORS: usize = 100;
const MOST_KEPT: usize = 1024;

/// What reaches outside the object, and what works or nests where the meter does not see it.
const FORBIDDEN: &[&str] = &[
    "def",
    "env",
    "$ENV",
    "now",
    "halt",
    "halt_error",
    "debug",
    "stderr",
    "debug_empty",
    "stderr_empty",
    "localtime",
    "strflocaltime",
    "jn",
    "yn",
];

/// Compiling costs far more than running, and the same few expressions serve every application.
static COMPILED: Mutex<BTreeMap<String, Arc<Program>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Program {
    expression: String,
    filter: Filter<Metered>,
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.expression.fmt(f)
    }
}

impl Program {
    pub fn compile(expression: &str) -> Result<Arc<Self>, RuleError> {
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = compiled.get(expression) {
            return Ok(program.clone());
        }
        let program = Arc::new(Self { expression: expression.to_owned(), filter: compile(expression)? });
        if compiled.len() >= MOST_KEPT {
            compiled.clear();
        }
        compiled.insert(expression.to_owned(), program.clone());
        Ok(program)
    }

    /// The places that `programs` name in `object`. An expression that fails, as on an absent list, names no more.
    pub fn paths(programs: &[Arc<Self>], object: &Value) -> Result<Vec<Vec<String>>, RuleError> {
        let mut found = Vec::new();
        if programs.is_empty() {
            return Ok(found);
        }
        let input = Paid::new(Val::deserialize(object).unwrap_or_default());
        for Self { expression, filter } in programs.iter().map(Arc::as_ref) {
            let run = || {
                let context = Ctx::<Metered>::new(Meter(&filter.lut), Vars::new([]));
                for path in filter.id.run((context, input.clone())).map_while(Result::ok) {
                    if let Ok(path) = serde_json::from_str::<Vec<Value>>(&path.to_string()) {
                        resolve(&path, object, &mut found);
                    }
                }
            };
            meter::limit(run).ok_or_else(|| RuleError::Costly(expression.clone()))?;
        }
        Ok(found)
    }
}

fn compile(expression: &str) -> Result<Filter<Metered>, RuleError> {
    let invalid = || RuleError::Syntax(expression.to_owned());
    if expression.len() > MOST_BYTES || expression.matches(['(', '[', '{']).count() > MOST_NESTING {
        return Err(RuleError::TooLong(expression.to_owned()));
    }
    let tokens = Lexer::new(expression).lex().map_err(|_| invalid())?;
    if operators(&tokens) > MOST_OPERATORS {
        return Err(RuleError::TooLong(expression.to_owned()));
    }
    if let Some(word) = forbidden(&tokens) {
        return Err(RuleError::Forbidden { expression: expression.to_owned(), word: word.to_owned() });
    }
    // `del(E)` would shift positions while it deletes; `path(E)` names them as they are.
    let code = format!("path({expression}\n)");
    let arena = Arena::default();
    let file = File { code: code.as_str(), path: () };
    let modules = Loader::new(functions::defined()).load(&arena, file).map_err(|_| invalid())?;
    Compiler::default().with_funs(functions::native()).compile(modules).map_err(|_| invalid())
}

/// How many operators, keywords, functions and brackets there are.
fn operators(tokens: &[Token<&str>]) -> usize {
    let mut count = 0;
    for Token(text, token) in tokens {
        match token {
            Tok::Block(inner) => count += 1 + operators(inner),
            Tok::Str(parts) => {
                for part in parts {
                    if let StrPart::Term(inner) = part {
                        count += operators(from_ref(inner));
                    }
                }
            }
            Tok::Num | Tok::Var => {}
            _ => count += usize::from(!text.starts_with(['.', ')', ']', '}'])),
        }
    }
    count
}

fn forbidden<'a>(tokens: &[Token<&'a str>]) -> Option<&'a str> {
    tokens.iter().find_map(|Token(text, token)| match token {
        Tok::Block(inner) => forbidden(inner),
        Tok::Str(parts) => parts.iter().find_map(|part| match part {
            StrPart::Term(inner) => forbidden(from_ref(inner)),
            _ => None,
        }),
        _ => FORBIDDEN.contains(text).then_some(*text),
    })
}

/// Adds the places that `path` stands for, with plain positions instead of slices and of those counted from the end.
fn resolve(path: &[Value], mut value: &Value, found: &mut Vec<Vec<String>>) {
    let mut reached = Vec::new();
    // The part of the list `value` that slices have left.
    let mut slice: Option<Range<usize>> = None;
    for step in path {
        let Range { start, end } = slice.take().unwrap_or(0..value.as_array().map_or(0, Vec::len));
        let position = |index: i64| (if index < 0 { end } else { start } as i64).saturating_add(index);
        match (step, step.as_i64().map(position)) {
            (Value::String(name), _) => {
                reached.push(name.clone());
                value = &value[name];
            }
            (_, Some(at)) if (start as i64..end as i64).contains(&at) => {
                reached.push(at.to_string());
                value = &value[at as usize];
            }
            (Value::Object(_), _) => {
                let bound = |name: &str| Some(position(step[name].as_i64()?).clamp(start as i64, end as i64) as usize);
                let from = bound("start").unwrap_or(start);
                slice = Some(from..bound("end").unwrap_or(end).max(from));
            }
            _ => return,
        }
    }
    let Some(slice) = slice else { return found.push(reached) };
    for at in slice {
        reached.iter().for_each(|step| meter::spend_bytes(step.len()));
        found.push(reached.iter().cloned().chain([at.to_string()]).collect());
    }
}
