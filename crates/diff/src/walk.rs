//! Walks a desired and a live object together, and lists every place where they do not plainly agree.

use std::collections::HashMap;
use std::fmt::Write;

use serde_json::Value;
use tiphys_object::{Digest, Fields, GroupKind};

use crate::field_set::{FieldSet, ListKeys, child, field};
use crate::ignore::Marks;
use crate::ownership::Ownership;
use crate::{LAST_APPLIED, RuleError, Rules, kinds, scalar};

/// Maps whose values are resource quantities in the built-in kinds.
const QUANTITY_MAPS: &[&str] = &["requests", "limits", "hard", "capacity", "overhead"];

/// How much a mismatch says about what an apply would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Evidence {
    /// A default or another spelling could explain it.
    Weak,
    /// The values differ in a field that nobody took from us: the manifest changed, or admission rewrote it.
    Ours,
    /// Somebody else wrote the field, or we never did.
    Foreign,
    /// We alone own a field that the manifest no longer declares.
    Leftover,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step<'a> {
    Field(&'a str),
    /// A list item with its position in the manifest and in the live object; where it is absent, the list's length.
    Item {
        name: String,
        positions: [usize; 2],
    },
}

pub(crate) struct Mismatch<'a> {
    pub path: Vec<Step<'a>>,
    pub desired: &'a Value,
    pub live: &'a Value,
    pub evidence: Evidence,
    pub ignored: bool,
}

impl Mismatch<'_> {
    pub fn place(&self) -> String {
        let mut place = String::new();
        for step in &self.path {
            let _ = match step {
                Step::Field(name) => write!(place, ".{name}"),
                Step::Item { name, .. } => write!(place, "[{}]", name.split_once(':').map_or(&**name, |(_, key)| key)),
            };
        }
        place
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&(self.place(), self.desired, self.live))
    }
}

pub(crate) fn mismatches<'a>(
    desired: &'a Value,
    live: &'a Value,
    owners: &Ownership,
    rules: &Rules,
) -> Result<Vec<Mismatch<'a>>, RuleError> {
    let run = |marks: [Option<&Marks>; 2]| {
        let built_in = GroupKind::of(desired).is_built_in();
        let client_side = live.annotation(LAST_APPLIED).is_some();
        let mut walk = Walk {
            built_in,
            client_side,
            known_types: &rules.known_types,
            skipped: skipped(desired, live, rules),
            path: Vec::new(),
            found: Vec::new(),
        };
        let (ours, theirs) = (Some(&owners.ours), Some(&owners.theirs));
        let (shape, trusted) = (Some(&owners.shape), Some(&owners.trusted));
        walk.map(desired, live, Cursor { ours, theirs, shape, trusted, marks, whole: false, ignored: false });
        walk.found
    };
    let found = run([None, None]);
    // Most objects agree, and then no jq needs to run.
    if found.is_empty() || !rules.ignore.names_paths() {
        return Ok(found);
    }
    Ok(run([Some(&rules.ignore.marks(desired)?), Some(&rules.ignore.marks(live)?)]))
}

/// Where the walk is in each tree that runs beside the two objects.
#[derive(Clone, Copy)]
struct Cursor<'o> {
    ours: Option<&'o FieldSet>,
    theirs: Option<&'o FieldSet>,
    shape: Option<&'o FieldSet>,
    trusted: Option<&'o FieldSet>,
    /// The ignore rules' marks on the desired and on the live object.
    marks: [Option<&'o Marks>; 2],
    /// Inside a list or map that an apply replaces whole. The owners stay those of the whole.
    whole: bool,
    ignored: bool,
}

impl Cursor<'_> {
    fn enter(mut self, name: &str, steps: [Option<&str>; 2]) -> Self {
        self.marks =
            [0, 1].map(|side| self.marks[side].zip(steps[side]).and_then(|(marks, step)| marks.children.get(step)));
        self.ignored |= self.marks.iter().flatten().any(|marks| marks.marked);
        if !self.whole {
            [self.ours, self.theirs, self.shape, self.trusted] =
                [self.ours, self.theirs, self.shape, self.trusted].map(|node| child(node, name));
            self.ignored |= self.trusted.is_some_and(FieldSet::is_leaf) && self.shape.is_some_and(FieldSet::is_leaf);
        }
        self
    }

    fn is_marked(&self, side: usize, position: usize) -> bool {
        self.marks[side].and_then(|marks| marks.children.get(&position.to_string())).is_some_and(|marks| marks.marked)
    }
}

/// The fields that are no part of any comparison of this manifest.
pub(crate) fn skipped<'r>(desired: &Value, live: &Value, rules: &'r Rules) -> Vec<Vec<&'r str>> {
    let aggregated = rules.ignore_aggregated_rules && desired.get("aggregationRule").is_some();
    let former_label = rules.former_label.as_deref().filter(|label| desired.label(label).is_none());
    let fields = [
        Some(vec!["metadata", "annotations", LAST_APPLIED]),
        former_label.map(|label| vec!["metadata", "labels", label]),
        (!rules.compare_status).then(|| vec!["status"]),
        kinds::is_application(desired).then(|| vec!["operation"]),
        kinds::inherited_stamp(desired, live),
        aggregated.then(|| vec!["rules"]),
    ];
    fields.into_iter().flatten().collect()
}

struct Walk<'a, 'r> {
    built_in: bool,
    /// The object was once stored whole, when the server may have dropped fields without recording an owner.
    client_side: bool,
    skipped: Vec<Vec<&'r str>>,
    known_types: &'r [(String, String)],
    path: Vec<Step<'a>>,
    found: Vec<Mismatch<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn note(&mut self, desired: &'a Value, live: &'a Value, evidence: Evidence, at: Cursor) {
        self.found.push(Mismatch { path: self.path.clone(), desired, live, evidence, ignored: at.ignored });
    }

    fn strength(&self, live: &Value, at: Cursor) -> Evidence {
        let never_sent = live.is_null() && !self.client_side;
        if at.ours.is_none() && (at.theirs.is_some() || never_sent) { Evidence::Foreign } else { Evidence::Ours }
    }

    fn value(&mut self, desired: &'a Value, live: &'a Value, at: Cursor) {
        match (desired, live) {
            (Value::Null, Value::Null) => {}
            (Value::Null, _) => self.undeclared(live, at),
            (_, Value::Null) if scalar::is_zero(desired) => {
                // Go drops these, and the server still records that we sent them.
                if !(self.built_in && !at.whole && at.ours.is_some()) && self.known_type().is_none() {
                    self.note(desired, live, Evidence::Weak, at);
                }
            }
            (Value::Object(_), Value::Object(_) | Value::Null) => self.map(desired, live, at),
            (Value::Array(_), Value::Array(_) | Value::Null) => self.list(desired, live, at),
            _ if scalar::equal(desired, live) => {}
            _ if self.known_type() == Some("Duration") && scalar::same_duration(desired, live) => {}
            _ if scalar::same_quantity(desired, live) => {
                if !self.is_quantity() {
                    self.note(desired, live, Evidence::Weak, at);
                }
            }
            _ if desired == "" => self.note(desired, live, Evidence::Weak, at),
            _ => self.note(desired, live, self.strength(live, at), at),
        }
    }

    fn undeclared(&mut self, live: &'a Value, at: Cursor) {
        if at.whole {
            return match (live.as_object(), at.marks[1]) {
                (Some(map), Some(_)) if !map.is_empty() => self.map(&Value::Null, live, at),
                _ => self.note(&Value::Null, live, Evidence::Weak, at),
            };
        }
        let Some(ours) = at.ours else { return };
        let is_item = matches!(self.path.last(), Some(Step::Item { .. }));
        let goes_whole = if is_item {
            ours.member && !at.theirs.is_some_and(|theirs| theirs.member)
        } else {
            ours.is_leaf()
                && at.theirs.is_none()
                && !self.is_in(&["metadata", "annotations"])
                && !self.is_in(&["metadata", "labels"])
        };
        match live {
            _ if goes_whole => self.note(&Value::Null, live, Evidence::Leftover, at),
            _ if ours.is_leaf() => {}
            Value::Array(_) => self.list(&Value::Null, live, at),
            _ => self.map(&Value::Null, live, at),
        }
    }

    fn map(&mut self, desired: &'a Value, live: &'a Value, mut at: Cursor) {
        at.whole |= !self.path.is_empty() && live.is_object() && at.shape.is_some_and(FieldSet::is_leaf);
        let keys = |value: &'a Value| value.as_object().into_iter().flat_map(|map| map.keys());
        for name in keys(desired).chain(keys(live).filter(|name| desired.get(name).is_none())) {
            self.path.push(Step::Field(name));
            if !self.skipped.iter().any(|fields| self.is_in(fields)) {
                self.value(&desired[name], &live[name], at.enter(&field(name), [Some(name); 2]));
            }
            self.path.pop();
        }
    }

    fn list(&mut self, desired: &'a Value, live: &'a Value, mut at: Cursor) {
        let sides = [desired, live].map(|side| side.as_array().map_or(&[][..], Vec::as_slice));
        let keys = at.shape.filter(|_| !at.whole).and_then(FieldSet::list_keys);
        let named = |keys: &ListKeys| Some([keys.names(sides[0])?, keys.names(sides[1])?]);
        let keyed = keys.as_ref().and_then(named);
        at.whole = keyed.is_none();
        // Even a list that is replaced whole is best lined up by name, so that ignore rules meet the right items.
        let names = keyed.or_else(|| named(&ListKeys::Fields(vec!["name".into()])));
        let names =
            names.unwrap_or_else(|| [0, 1].map(|side| ranks(sides[side].len(), |item| at.is_marked(side, item))));

        let mut unmatched: HashMap<&str, usize> = names[1].iter().map(String::as_str).zip(0..).collect();
        let mut pairs: Vec<[Option<usize>; 2]> =
            (0..).zip(&names[0]).map(|(position, name)| [Some(position), unmatched.remove(name.as_str())]).collect();
        let in_order = pairs.iter().filter_map(|pair| pair[1]).is_sorted();
        let only_live = (0..).zip(&names[1]).filter(|(_, name)| unmatched.contains_key(name.as_str()));
        pairs.extend(only_live.map(|(position, _)| [None, Some(position)]));

        if !in_order && !matches!(keys, Some(ListKeys::Values)) {
            let evidence = if at.theirs.is_some() && at.ours.is_none() { Evidence::Foreign } else { Evidence::Ours };
            self.note(desired, live, evidence, at);
        }
        for pair in pairs {
            let Some(name) = [0, 1].into_iter().find_map(|side| Some(&names[side][pair[side]?])) else { continue };
            let [wanted, held] = [0, 1].map(|side| pair[side].map_or(&Value::Null, |position| &sides[side][position]));
            let steps = pair.map(|position| position.map(|position| position.to_string()));
            let inner = at.enter(name, [steps[0].as_deref(), steps[1].as_deref()]);
            let positions = [0, 1].map(|side| pair[side].unwrap_or(sides[side].len()));
            self.path.push(Step::Item { name: name.clone(), positions });
            match pair {
                [Some(_), None] => self.note(wanted, held, self.strength(held, inner), inner),
                [None, _] if at.whole && !sides[0].is_empty() => {
                    self.note(wanted, held, self.strength(held, inner), inner)
                }
                _ => self.value(wanted, held, inner),
            }
            self.path.pop();
        }
    }

    fn is_in(&self, fields: &[&str]) -> bool {
        self.path.len() == fields.len()
            && self.path.iter().zip(fields).all(|(step, name)| matches!(step, Step::Field(field) if field == name))
    }

    fn is_quantity(&self) -> bool {
        let in_map = matches!(self.path[..], [.., Step::Field(parent), _] if QUANTITY_MAPS.contains(&parent));
        self.known_type().map_or(self.built_in && in_map, |name| in_map || matches!(name, "Quantity" | "ResourceList"))
    }

    /// The type that the settings give to a field on the way here, without its package.
    fn known_type(&self) -> Option<&str> {
        let is_on_the_way = |path: &str| {
            let mut fields =
                self.path.iter().filter_map(|step| if let Step::Field(name) = step { Some(*name) } else { None });
            path.split('.').all(|name| fields.next() == Some(name))
        };
        self.known_types.iter().find(|(path, _)| is_on_the_way(path))?.1.rsplit('/').next()
    }
}

/// Names for the items of a list without keys. Ignored items are counted apart, so that they do not shift the rest.
fn ranks(length: usize, is_ignored: impl Fn(usize) -> bool) -> Vec<String> {
    let mut counts = [0, 0];
    let name = |position| {
        let ignored = is_ignored(position);
        counts[usize::from(ignored)] += 1;
        format!("{}:{}", if ignored { "x" } else { "i" }, counts[usize::from(ignored)] - 1)
    };
    (0..length).map(name).collect()
}
