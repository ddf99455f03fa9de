//! The packages `time`, `strings`, `sync` and `repo`, which notifications offer to templates and expressions.

use super::{Call, Entry, Exactly, Function, dates, ok};
use crate::context::{Context, ITEM_COST};
use crate::error::{Result, refuse};
use crate::value::Value;
use crate::{Cause, Question};

pub const PACKAGES: [(&str, &[Entry]); 4] = [("time", TIME), ("strings", STRINGS), ("sync", SYNC), ("repo", REPO)];

const TIME: &[Entry] =
    &[("Now", Exactly(0), |c| Function::find("now")?.call(c, &[])), ("Parse", Exactly(1), dates::parse_time)];

const STRINGS: &[Entry] = &[
    ("ToUpper", Exactly(1), |c| ok(c.str(0)?.to_uppercase())),
    ("ToLower", Exactly(1), |c| ok(c.str(0)?.to_lowercase())),
    ("ReplaceAll", Exactly(3), |c| Function::find("replace")?.call(c, &[1, 2, 0].map(|place| c.any(place).clone()))),
];

const SYNC: &[Entry] = &[("GetInfoItem", Exactly(2), |c| {
    // The request is removed when its sync ends, and the status keeps a copy.
    let places = [&["operation", "info"][..], &["status", "operationState", "operation", "info"]];
    let mut found = places.into_iter().map(|path| named(c, &dig(c.any(0), path), ["name", "value"], c.str(1)?));
    let absent = || Err(Cause::Absent(format!("the info item {:.60}", c.str(1)?)));
    found.find_map(Result::transpose).unwrap_or_else(absent)
})];

const REPO: &[Entry] = &[
    ("RepoURLToHTTPS", Exactly(1), |c| {
        let (host, path) = host_and_path(c.str(0)?);
        ok(format!("https://{host}/{path}"))
    }),
    ("FullNameByRepoURL", Exactly(1), |c| ok(repository_name(c.str(0)?))),
    ("QueryEscape", Exactly(1), |c| Function::find("urlquery")?.call(c, c.values)),
    ("GetCommitMetadata", Exactly(1), |c| {
        let commit = answer(c, Question::Commit(c.str(0)?.into()))?;
        if let Value::Dict(fields) = &commit {
            let date = Function { name: "Date", entry: &TIME[1] }.call(c, &[dig(&commit, &["Date"])])?;
            c.set(fields, "Date".into(), date)?;
        }
        Ok(commit)
    }),
    ("GetAppDetails", Exactly(0), |c| answer(c, Question::Details)),
];

/// The methods of the `Helm` part of an application's details.
pub const HELM_METHODS: &[Entry] = &[
    ("GetParameterValueByName", Exactly(2), |c| {
        ok(named(c, &dig(c.any(1), &["Parameters"]), ["Name", "Value"], c.str(0)?)?.unwrap_or("".into()))
    }),
    ("GetFileParameterPathByName", Exactly(2), |c| {
        ok(named(c, &dig(c.any(1), &["FileParameters"]), ["Name", "Path"], c.str(0)?)?.unwrap_or("".into()))
    }),
];

const UNITS: [(&str, i64); 6] = [
    ("Nanosecond", 1),
    ("Microsecond", 1_000),
    ("Millisecond", 1_000_000),
    ("Second", 1_000_000_000),
    ("Minute", 60_000_000_000),
    ("Hour", 3_600_000_000_000),
];

const LAYOUTS: [(&str, &str); 16] = [
    ("Layout", "01/02 03:04:05PM '06 -0700"),
    ("ANSIC", "Mon Jan _2 15:04:05 2006"),
    ("UnixDate", "Mon Jan _2 15:04:05 MST 2006"),
    ("RubyDate", "Mon Jan 02 15:04:05 -0700 2006"),
    ("RFC822", "02 Jan 06 15:04 MST"),
    ("RFC822Z", "02 Jan 06 15:04 -0700"),
    ("RFC850", "Monday, 02-Jan-06 15:04:05 MST"),
    ("RFC1123", "Mon, 02 Jan 2006 15:04:05 MST"),
    ("RFC1123Z", "Mon, 02 Jan 2006 15:04:05 -0700"),
    ("RFC3339", dates::RFC_3339),
    ("RFC3339Nano", dates::RFC_3339_NANO),
    ("Kitchen", "3:04PM"),
    ("Stamp", "Jan _2 15:04:05"),
    ("StampMilli", "Jan _2 15:04:05.000"),
    ("StampMicro", "Jan _2 15:04:05.000000"),
    ("StampNano", "Jan _2 15:04:05.000000000"),
];

/// The functions and constants of a package, or nil if there is none of that name.
pub fn package(context: &Context, name: &str) -> Result<Value> {
    let Some((_, entries)) = PACKAGES.iter().find(|(known, _)| *known == name) else { return Ok(Value::Nil) };
    let units = UNITS.into_iter().map(|(name, length)| (name, Value::Duration(length)));
    let constants = units.chain(LAYOUTS.into_iter().map(|(name, layout)| (name, layout.into())));
    let functions = Function::among(entries).map(|function| (function.name, Value::Function(function)));
    context.dict(functions.chain(constants.filter(|_| name == "time")).map(Ok))
}

/// Go's `call`.
pub fn call(call: &Call<'_>) -> Result<Value> {
    match call.any(0) {
        Value::Function(function) => function.call(call, &call.values[1..]),
        other => refuse!("argument 1 must be a function, found {}", other.described()),
    }
}

/// The `owner/name` of a repository's address.
pub fn repository_name(url: &str) -> String {
    let path = host_and_path(url).1.trim_end_matches('/');
    let parts = path.strip_suffix(".git").unwrap_or(path).split('/').filter(|part| !part.is_empty());
    Vec::from_iter(parts.take(2)).join("/")
}

/// Of a URL or of `user@host:path`, without the login.
fn host_and_path(url: &str) -> (&str, &str) {
    let url = url.trim();
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once([':', '/']).unwrap_or((url, "")),
    };
    (authority.rsplit('@').next().unwrap_or_default(), path.trim_start_matches('/'))
}

fn answer(context: &Context, question: Question) -> Result<Value> {
    let known = context.answers.as_ref().and_then(|answers| answers.get(&question));
    known.map_or(Err(Cause::Asks(question)), |answer| context.import(answer, 0))
}

fn dig(value: &Value, path: &[&str]) -> Value {
    let field = |value, key: &&str| if let Value::Dict(dict) = value { dict.get(key) } else { None };
    path.iter().try_fold(value.clone(), field).unwrap_or_default()
}

/// In a list of pairs with these two keys, the value of the one called `name`.
fn named(context: &Context, pairs: &Value, [key, value]: [&str; 2], name: &str) -> Result<Option<Value>> {
    let Value::List(pairs) = pairs else { return Ok(None) };
    context.spend(pairs.items.len() * (ITEM_COST + name.len()))?;
    let pair = pairs.items.iter().find(|pair| matches!(dig(pair, &[key]), Value::Text(text) if &*text == name));
    Ok(pair.map(|pair| dig(pair, &[value])))
}
