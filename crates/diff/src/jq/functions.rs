//! jq's functions: the interpreter's own, and those that it has only for its unmetered values.

use jaq_core::load::parse::Def;
use jaq_core::native::{Filter, Fun, bome, run, unary, v};
use jaq_core::{Error, RunPtr, ValR, ValT};
use jaq_json::Val;
use jaq_std::ValT as _;

use super::meter::{Metered, spend, spend_passes, spend_surface, spend_whole};
use super::value::{Paid, wrong_type};

/// A definition cannot call the function that it hides, so a search takes two.
const DEFINITIONS: &str = r#"
def _matches($re; $flags): _pay_for_search($re; $flags) | matches($re; $flags);
def _split_matches($re; $flags): _pay_for_search($re; $flags) | split_matches($re; $flags);
def _split($re; $flags): _pay_for_search($re; $flags) | split_($re; $flags);
def matches($re; $flags): _matches($re; $flags);
def split_matches($re; $flags): _split_matches($re; $flags);
def split_($re; $flags): _split($re; $flags);

def indices($part):
  if . >= "" and . < [] then explode | .[$part | explode]
  elif $part >= [] and $part < {} then .[$part]
  else .[[$part]] end;
def bsearch($item): (map(select(. < $item)) | length) as $at | if .[$at] == $item then $at else -1 - $at end;
"#;

pub(super) fn defined() -> impl Iterator<Item = Def<&'static str>> {
    let own = jaq_core::load::parse(DEFINITIONS, |parser| parser.defs()).expect("the definitions are fixed text");
    jaq_core::defs().chain(own).chain(jaq_std::defs()).chain(jaq_json::defs())
}

pub(super) fn native() -> impl Iterator<Item = Fun<Metered>> {
    let own: [Filter<RunPtr<Metered>>; _] = [
        ("length", v(0), |call| bome(length(&call.1.value))),
        ("has", v(1), |call| unary(call, has)),
        ("contains", v(1), |call| unary(call, |whole, part| Ok(contains(&whole.value, &part.value).into()))),
        ("tojson", v(0), |call| bome(Ok(call.1.to_string().into()))),
        ("fromjson", v(0), |call| bome(from_json(&call.1))),
        ("_pay_for_search", v(2), |mut call| {
            let (flags, pattern) = (call.0.pop_var(), call.0.pop_var());
            let [text, pattern, flags] = [&call.1, &pattern, &flags].map(|it| it.as_bytes().unwrap_or_default());
            // A search for every match may read the rest of the text again for each.
            let searches = if flags.contains(&b'g') { 1 + text.len() / 8 } else { 1 };
            spend_passes(text.len().saturating_mul(searches), states(pattern));
            bome(Ok(call.1))
        }),
    ];
    let own = own.map(|function| run::<Metered>(function));
    jaq_core::funs::<Metered>().chain(jaq_std::funs::<Metered>()).chain(own)
}

fn length(value: &Val) -> ValR<Paid> {
    Ok(match value {
        Val::Null => 0_usize.into(),
        Val::Arr(items) => items.len().into(),
        Val::Obj(map) => map.len().into(),
        Val::TStr(text) => {
            spend_surface(value);
            String::from_utf8_lossy(text).chars().count().into()
        }
        _ if *value < 0_isize.into() && value.as_f64().is_some() => (-Paid::new(value.clone()))?,
        Val::Num(_) => Paid::new(value.clone()),
        _ => return Err(wrong_type(value)),
    })
}

fn has(container: Paid, key: Paid) -> ValR<Paid> {
    spend_whole(&key.value);
    match (&container.value, key.as_isize()) {
        (Val::Obj(map), _) => Ok(map.contains_key(&key.value).into()),
        (Val::Arr(items), Some(position)) => Ok((0..items.len() as isize).contains(&position).into()),
        _ => container.index(&key).map(|_| false.into()),
    }
}

fn contains(whole: &Val, part: &Val) -> bool {
    spend_surface(part);
    match (whole, part) {
        (Val::Arr(items), Val::Arr(parts)) => parts.iter().all(|part| items.iter().any(|item| contains(item, part))),
        (Val::Obj(map), Val::Obj(parts)) => parts.iter().all(|(key, part)| {
            spend_whole(key);
            map.get(key).is_some_and(|item| contains(item, part))
        }),
        (Val::TStr(text), Val::TStr(piece)) => {
            spend_surface(whole);
            String::from_utf8_lossy(text).contains(&*String::from_utf8_lossy(piece))
        }
        _ => whole == part,
    }
}

/// Unlike the interpreter's parser, this one limits the depth.
fn from_json(text: &Paid) -> ValR<Paid> {
    let value = serde_json::from_slice(text.try_as_utf8_bytes()?).map_err(Error::str)?;
    spend_whole(&value);
    Ok(Paid::new(value))
}

/// About how many states `pattern` compiles to. A count after a group may repeat all of it.
fn states(pattern: &[u8]) -> usize {
    spend(pattern.len());
    let pattern = String::from_utf8_lossy(pattern);
    let (mut letters, mut repeats) = (pattern.len(), 1 + pattern.matches('(').count() / 8);
    let pieces = || pattern.split('{');
    for (before, inside) in pieces().zip(pieces().skip(1)) {
        let bounds = inside.split('}').take(1).flat_map(|bounds| bounds.split(|it: char| !it.is_ascii_digit()));
        let count = bounds.filter_map(|bound| bound.parse::<usize>().ok()).fold(1, usize::max);
        if before.ends_with(|last: char| last.is_alphanumeric() || "].".contains(last)) {
            letters = letters.saturating_add(count);
        } else {
            repeats = repeats.saturating_mul(count);
        }
    }
    letters.saturating_mul(repeats).max(1)
}
