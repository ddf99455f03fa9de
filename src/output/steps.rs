//! The steps of a plan, object by object and field by field.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use tiphys_diff::FieldChange;
use tiphys_plan::{Step, Verb};

use super::{LABEL_WIDTH, Section};

/// Values that are longer than this together get lines of their own.
const MOST_INLINE: usize = 80;
const CONTEXT_LINES: usize = 2;
/// After this a line diff is less neat, and still right.
const DIFF_LIMIT: Duration = Duration::from_secs(1);

/// Whether it gives a sync something to do. A hook runs with any sync, so it is no reason for one.
pub fn is_work(step: &Step) -> bool {
    matches!(step.action, Verb::Create | Verb::Change | Verb::Recreate | Verb::Prune | Verb::Refuse)
}

/// The sign, the word, and how a count of it reads.
fn words(verb: Verb) -> (char, &'static str, &'static str) {
    match verb {
        Verb::Create => ('+', "create", "to create"),
        Verb::Change => ('~', "change", "to change"),
        Verb::Recreate => ('!', "recreate", "to recreate"),
        Verb::Prune => ('-', "prune", "to prune"),
        Verb::Keep => ('#', "keep", "kept"),
        Verb::Hook => ('~', "hook", "to run"),
        Verb::Unchanged => (' ', "same", "unchanged"),
        Verb::Skip => ('#', "skip", "skipped"),
        Verb::Refuse => ('!', "refuse", "refused"),
        Verb::Unknown => ('!', "unknown", "unknown"),
    }
}

/// How many objects each action is for, or nothing if there are none.
pub fn tally<'a>(steps: impl IntoIterator<Item = &'a Step>) -> String {
    let mut counts = BTreeMap::<Verb, usize>::new();
    steps.into_iter().for_each(|step| *counts.entry(step.action).or_default() += 1);
    let counts = Vec::from_iter(counts.into_iter().map(|(verb, count)| format!("{count} {}", words(verb).2)));
    if counts.is_empty() { String::new() } else { format!("Objects: {}.", counts.join(", ")) }
}

pub fn describe(steps: &[Step], indent: usize, section: &mut Section) {
    for step in steps.iter().filter(|step| !matches!(step.action, Verb::Unchanged | Verb::Skip)) {
        let remarks = [
            step.phases.join(", "),
            if step.wave == 0 { String::new() } else { format!("wave {}", step.wave) },
            step.reason.clone(),
            if step.needs_approval { "waits for approval".into() } else { String::new() },
        ];
        let remarks = Vec::from_iter(remarks.into_iter().filter(|remark| !remark.is_empty())).join("; ");
        let ((sign, label, _), key) = (words(step.action), step.object.key());
        let text = if remarks.is_empty() { key.to_string() } else { format!("{key} ({remarks})") };
        section.labelled(sign, indent, label, &text);
        describe_fields(&step.changes, indent + LABEL_WIDTH + 1, section);
    }
}

pub fn describe_fields(changes: &[FieldChange], indent: usize, section: &mut Section) {
    for FieldChange { path, before, after, manager } in changes {
        let path = with_plain_names(path);
        let by = if manager.is_empty() { String::new() } else { format!(" (last written by {manager})") };
        let (old, new) = (before.to_string(), after.to_string());
        let has_lines = [before, after].iter().any(|value| value.as_str().is_some_and(|text| text.contains('\n')));
        let [old_text, new_text] = [before, after].map(as_lines);
        let is_short = old.len() + new.len() <= MOST_INLINE && !has_lines;
        match (before, after) {
            // As lines, a number and the text of it may read the same.
            _ if !is_short && old_text != new_text => {
                section.push(' ', indent, &format!("{path}:{by}"));
                line_diff(&old_text, &new_text, indent, section);
            }
            (Value::Null, _) => section.push('+', indent, &format!("{path}: {new}{by}")),
            (_, Value::Null) => section.push('-', indent, &format!("{path}: {old}{by}")),
            _ => section.push(' ', indent, &format!("{path}: {old} -> {new}{by}")),
        }
    }
}

/// `[{"name":"main"}]` as `[main]`.
fn with_plain_names(path: &str) -> String {
    let mut parts = path.split(r#"[{"name":""#);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |done, part| match part.split_once(r#""}]"#).filter(|(name, _)| !name.contains('"')) {
        Some((name, rest)) => format!("{done}[{name}]{rest}"),
        None => format!(r#"{done}[{{"name":"{part}"#),
    })
}

fn as_lines(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        _ => serde_saphyr::to_string(value).unwrap_or_else(|_| value.to_string()),
    }
}

fn line_diff(old: &str, new: &str, indent: usize, section: &mut Section) {
    let [old_lines, new_lines] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let diff = TextDiff::configure().timeout(DIFF_LIMIT).diff_slices(&old_lines, &new_lines);
    let ends_differ = !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n');
    for (number, group) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        if number > 0 {
            section.push(' ', indent, ":");
        }
        for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let whole = change.value().strip_suffix('\n');
            let remark = if whole.is_none() && ends_differ { " (no line break at the end)" } else { "" };
            // The bar keeps a line from reading as one of ours, or as a command to a CI runner.
            section.push(sign, indent, &format!("| {}{remark}", whole.unwrap_or(change.value())));
        }
    }
}
