//! jq path expressions, run with a limit on their steps.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::slice::from_ref;
use std::sync::{Arc, Mutex, PoisonError};

use jaq_core::data::HasLut;
use jaq_core::load::lex::{Lexer, StrPart, Tok, Token};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, DataT, Filter, Lut, Vars};
use jaq_json::Val;
use serde::Deserialize;
use serde_json::Value;

use crate::RuleError;

const MOST_STEPS: usize = 1_000_000;
const MOST_BYTES: usize = 2048;
const MOST_NESTING: usize = 64;
const MOST_KEPT: usize = 1024;

/// What reads the process's state, or loops or allocates without taking steps.
const FORBIDDEN: &[&str] = &[
    "def",
    "reduce",
    "foreach",
    "range",
    "repeat",
    "while",
    "until",
    "combinations",
    "*",
    "*=",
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
    "recurse",
    "walk",
    "join",
    "sub",
    "gsub",
    "setpath",
    "=",
    "|=",
    "+=",
    "-=",
    "/=",
    "%=",
    "//=",
];

/// A step can make a value of any size, so what makes values grow is counted before anything runs.
const MOST_GROWTH: usize = 4;
/// Each of these can double a value, and counts 1.
const DOUBLING: &[&str] = &["+", "tojson", "tostring"];
/// Each of these can multiply it by the length of a list, and counts for all that is allowed.
const COLLECTING: &[&str] =
    &["map", "map_values", "with_entries", "add", "INDEX", "JOIN", "pick", "transpose", "match", "capture", "scan"];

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
        let input = Val::deserialize(object).unwrap_or_default();
        for program in programs {
            let steps = Cell::new(0);
            let meter = Meter { lut: &program.filter.lut, steps: &steps };
            let context = Ctx::<Metered>::new(meter.clone(), Vars::new([]));
            let run = || {
                let outputs = program.filter.id.run((context, input.clone())).map_while(Result::ok);
                // Going through a list takes no steps of its own.
                let outputs = outputs.inspect(|_| meter.step());
                outputs.filter_map(|path| serde_json::from_str(&path.to_string()).ok()).collect::<Vec<Vec<Value>>>()
            };
            let paths =
                catch_unwind(AssertUnwindSafe(run)).map_err(|_| RuleError::TooLong(program.expression.clone()))?;
            for path in paths {
                resolve(&path, object, &mut Vec::new(), &mut found);
            }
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
    if let Some(word) = forbidden(&tokens) {
        return Err(RuleError::Forbidden { expression: expression.to_owned(), word: word.to_owned() });
    }
    if growth(&tokens) > MOST_GROWTH {
        return Err(RuleError::Grows(expression.to_owned()));
    }
    // `del(E)` would shift positions while it deletes; `path(E)` names them as they are.
    let code = format!("path({expression}\n)");
    let arena = Arena::default();
    let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
    let modules = loader.load(&arena, File { code: code.as_str(), path: () }).map_err(|_| invalid())?;
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    Compiler::default().with_funs(functions).compile(modules).map_err(|_| invalid())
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

fn growth<'a>(tokens: &[Token<&'a str>]) -> usize {
    let of_part =
        |part: &StrPart<_, Token<&'a str>>| if let StrPart::Term(term) = part { 1 + growth(from_ref(term)) } else { 0 };
    let of = |(position, Token(text, token)): (usize, &Token<&'a str>)| match token {
        Tok::Block(inner) => {
            let is_term = |Token(text, token): &Token<&str>| {
                matches!(token, Tok::Var | Tok::Block(_) | Tok::Str(_)) || text.starts_with(['.', '?'])
            };
            let is_index = text.starts_with('[') && tokens[..position].last().is_some_and(is_term);
            let collects = !text.starts_with('(') && !is_index && !inner.iter().all(is_constant);
            growth(inner) + if collects { MOST_GROWTH } else { 0 }
        }
        Tok::Str(parts) => parts.iter().map(of_part).sum(),
        Tok::Fmt => 1,
        _ if COLLECTING.contains(text) => MOST_GROWTH,
        _ => DOUBLING.contains(text).into(),
    };
    tokens.iter().enumerate().map(of).sum()
}

fn is_constant(Token(text, token): &Token<&str>) -> bool {
    match token {
        Tok::Block(inner) => inner.iter().all(is_constant),
        Tok::Str(parts) => !parts.iter().any(|part| matches!(part, StrPart::Term(_))),
        Tok::Num => true,
        _ => [",", ":", "-", "]", "}", "true", "false", "null"].contains(text),
    }
}

/// Turns positions counted from the end, and slices, into plain positions.
fn resolve(path: &[Value], value: &Value, reached: &mut Vec<String>, found: &mut Vec<Vec<String>>) {
    let Some((step, rest)) = path.split_first() else { return found.push(reached.clone()) };
    let items = value.as_array().map_or(&[][..], Vec::as_slice);
    let position = |index: i64| if index < 0 { index + items.len() as i64 } else { index };
    let within = |from: i64, to: i64| (0..).zip(items).filter(move |(index, _)| (from..to).contains(index));
    let named = |(index, item): (i64, _)| (index.to_string(), item);
    let children: Vec<(String, &Value)> = match (step, step.as_i64().map(position)) {
        (Value::String(name), _) => vec![(name.clone(), &value[name])],
        (_, Some(index)) => usize::try_from(index)
            .ok()
            .and_then(|at| items.get(at))
            .map(|item| named((index, item)))
            .into_iter()
            .collect(),
        _ => {
            let bound = |name: &str| step[name].as_i64().map(position);
            within(bound("start").unwrap_or(0), bound("end").unwrap_or(i64::MAX)).map(named).collect()
        }
    };
    for (name, child) in children {
        reached.push(name);
        resolve(rest, child, reached, found);
        reached.pop();
    }
}

struct Metered;

impl DataT for Metered {
    type V<'a> = Val;
    type Data<'a> = Meter<'a>;
}

#[derive(Clone)]
struct Meter<'a> {
    lut: &'a Lut<Metered>,
    steps: &'a Cell<usize>,
}

impl<'a> HasLut<'a, Metered> for Meter<'a> {
    /// The interpreter asks for its table at every step, and has no other way to be stopped.
    fn lut(&self) -> &'a Lut<Metered> {
        self.step();
        self.lut
    }
}

impl Meter<'_> {
    fn step(&self) {
        if self.steps.replace(self.steps.get() + 1) > MOST_STEPS {
            resume_unwind(Box::new(()));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(expression: &str) -> Result<Vec<String>, RuleError> {
        let object = json!({"env": [{"name": "a"}, {"name": "b", "value": "1"}, {"name": "ab"}], "m": {"a.b/c": 1}});
        let found = Program::paths(&[Program::compile(expression)?], &object)?;
        Ok(found.iter().map(|path| path.join(" ")).collect())
    }

    #[test]
    fn expressions_name_places() {
        assert_eq!(paths(r#".env[] | select(.name | test("^a"))"#).unwrap(), ["env 0", "env 2"]);
        assert_eq!(paths(r#".m."a.b/c", .env[-2].value"#).unwrap(), ["m a.b/c", "env 1 value"]);
        assert_eq!(paths(".env[1:]").unwrap(), ["env 1", "env 2"]);
        assert_eq!(paths(".absent[].name").unwrap(), [""; 0]);
        assert_eq!(paths(".. | .value? | strings").unwrap(), ["env 1 value"]);
    }

    #[test]
    fn expressions_that_would_not_end_are_refused() {
        assert!(matches!(paths("def f: 1 + f; f"), Err(RuleError::Forbidden { word, .. }) if word == "def"));
        assert!(matches!(paths(r#".["\(env.HOME)"]"#), Err(RuleError::Forbidden { word, .. }) if word == "env"));
        assert!(matches!(paths(&format!("{} empty", "(.,.,.) |".repeat(40))), Err(RuleError::TooLong(_))));
        assert!(matches!(paths(".a |"), Err(RuleError::Syntax(_))));
    }

    #[test]
    fn expressions_that_would_fill_the_memory_are_refused() {
        for doubling in [". + .", "tojson", "[., .]", "{a: ., b: .}", "map(., .)", r#""\(.)\(.)""#, "@base64"] {
            let expression = format!("select(.env | {}true)", format!("{doubling} | ").repeat(20));
            assert!(matches!(paths(&expression), Err(RuleError::Grows(_))), "{doubling}");
        }
        for other in ["select(.env | recurse(. + .) | false)", "select(.env[999999999] = 1)"] {
            assert!(matches!(paths(other), Err(RuleError::Forbidden { .. })), "{other}");
        }
        let modest = [r#"[.name] | inside(["b", "c"])"#, r#".name + "x" == "b\("x")""#, r#".["na" + "me"] == "b""#];
        for test in modest {
            assert_eq!(paths(&format!(".env[] | select({test})")).unwrap(), ["env 1"], "{test}");
        }
    }
}
