//! The state of one render. Every list, dict and piece of built text is made here, and paid for.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value as Json;

use crate::error::Result;
use crate::functions::{Pattern, helpers};
use crate::limits::{Budget, deeper, items_fit, text_fits};
use crate::value::{Dict, List, Value};
use crate::{Answers, Options, Scope};

/// Roughly the memory of a list's item, of a dict's entry, and of a small dict.
pub const ITEM_COST: usize = 32;
const ENTRY_COST: usize = 96;
pub const DICT_COST: usize = 512;

pub struct Context {
    pub options: Options,
    pub budget: Budget,
    pub random: RefCell<fastrand::Rng>,
    pub patterns: RefCell<HashMap<String, Rc<Pattern>>>,
    /// Present in a [`Scope`].
    pub answers: Option<Answers>,
    dicts: RefCell<Vec<Rc<Dict>>>,
}

/// Dicts can hold each other in cycles or long chains. Emptying them one by one frees both without recursion.
impl Drop for Context {
    fn drop(&mut self) {
        for dict in self.dicts.get_mut() {
            dict.entries.take();
        }
    }
}

impl Context {
    pub fn new(options: Options) -> Self {
        let random = fastrand::Rng::with_seed(options.seed).into();
        let (patterns, dicts) = Default::default();
        Self { options, budget: Budget::default(), random, patterns, answers: None, dicts }
    }

    pub fn of(scope: &Scope<'_>) -> Self {
        let mut context = Self::new(scope.options);
        context.answers = Some(scope.answers.clone());
        context
    }

    pub fn spend(&self, bytes: usize) -> Result<()> {
        Ok(self.budget.spend(bytes)?)
    }

    pub fn list<T: Into<Value>>(&self, items: impl IntoIterator<Item = T>) -> Result<Value> {
        self.try_list(items.into_iter().map(Ok))
    }

    pub fn try_list<T: Into<Value>>(&self, items: impl IntoIterator<Item = Result<T>>) -> Result<Value> {
        let mut list = List { items: Vec::new(), depth: 1 };
        self.spend(2 * ITEM_COST)?;
        for item in items {
            let item = item?.into();
            if let Value::List(inner) = &item {
                list.depth = list.depth.max(deeper(inner.depth)?);
            }
            items_fit(list.items.len() + 1)?;
            self.spend(ITEM_COST)?;
            list.items.push(item);
        }
        list.items.shrink_to_fit();
        Ok(Value::List(list.into()))
    }

    pub fn dict<K: Into<Rc<str>>>(&self, entries: impl IntoIterator<Item = Result<(K, Value)>>) -> Result<Value> {
        self.dict_of(false, entries)
    }

    pub fn dict_of<K: Into<Rc<str>>>(
        &self,
        of_strings: bool,
        entries: impl IntoIterator<Item = Result<(K, Value)>>,
    ) -> Result<Value> {
        self.spend(DICT_COST)?;
        let dict = Rc::new(Dict { entries: BTreeMap::new().into(), of_strings });
        self.dicts.borrow_mut().push(dict.clone());
        for entry in entries {
            let (key, value) = entry?;
            self.set(&dict, key.into(), value)?;
        }
        Ok(Value::Dict(dict))
    }

    pub fn set(&self, dict: &Dict, key: Rc<str>, value: Value) -> Result<()> {
        self.spend(ENTRY_COST + key.len())?;
        dict.entries.borrow_mut().insert(key, value);
        Ok(())
    }

    /// A copy of the entries, so that the dict may change while they are walked.
    pub fn entries(&self, dict: &Dict) -> Result<Vec<(Rc<str>, Value)>> {
        let entries = dict.entries.borrow();
        self.spend(entries.keys().map(|key| 2 * ITEM_COST + key.len()).sum())?;
        Ok(entries.iter().map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    /// Pays for one value of a walk through nested values, and gives the depth of its children.
    pub fn visit(&self, value: &Value, depth: usize) -> Result<usize> {
        self.spend(ITEM_COST + value.text_size())?;
        Ok(deeper(depth)?)
    }

    pub fn text(&self) -> Text<'_> {
        Text { built: String::new(), context: self }
    }

    pub fn concat<T: AsRef<str>>(&self, parts: impl IntoIterator<Item = Result<T>>, separator: &str) -> Result<Value> {
        let mut text = self.text();
        for (place, part) in parts.into_iter().enumerate() {
            text.push(if place == 0 { "" } else { separator })?;
            text.push(part?.as_ref())?;
        }
        Ok(text.built.into())
    }

    /// The template's own copy of the `reachable` keys of `data`.
    pub fn data(&self, data: &Json, reachable: Option<&HashSet<String>>) -> Result<Value> {
        let Json::Object(fields) = data else { return self.import(data, 0) };
        let is_wanted = |key: &str| reachable.is_none_or(|keys| keys.contains(key));
        let packages = helpers::PACKAGES.into_iter().filter(|(name, _)| self.answers.is_some() && is_wanted(name));
        let packages = packages.map(|(name, _)| Ok((name, helpers::package(self, name)?)));
        let wanted = fields.iter().filter(|(key, _)| is_wanted(key));
        self.dict(packages.chain(wanted.map(|(key, value)| Ok((&**key, self.parameter(key, value)?)))))
    }

    /// Generators give `values` and a cluster's labels and annotations as maps of strings.
    fn parameter(&self, key: &str, value: &Json) -> Result<Value> {
        let strings = |value: &Json| match value.as_object().filter(|map| map.values().all(Json::is_string)) {
            Some(map) => self.dict_of(true, map.iter().map(|(key, value)| Ok((&**key, self.import(value, 2)?)))),
            None => self.import(value, 1),
        };
        match (key, value) {
            ("values", _) => strings(value),
            ("context", _) if self.answers.is_some() => strings(value),
            ("metadata", Json::Object(parts)) => {
                self.dict(parts.iter().map(|(key, part)| Ok((&**key, strings(part)?))))
            }
            ("clusters", Json::Array(all)) => self.try_list(all.iter().map(|cluster| match cluster.get("clusters") {
                None => self.data(cluster, None),
                Some(_) => self.import(cluster, 2),
            })),
            _ => self.import(value, 1),
        }
    }

    pub fn import(&self, json: &Json, depth: usize) -> Result<Value> {
        let depth = deeper(depth)?;
        Ok(match json {
            Json::Null => Value::Nil,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => match number.as_i64().filter(|_| self.answers.is_some()) {
                Some(whole) => Value::Int(whole),
                None => Value::Float(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => self.spend(text.len()).map(|()| text.as_str().into())?,
            Json::Array(items) => self.try_list(items.iter().map(|item| self.import(item, depth)))?,
            Json::Object(map) => self.dict(map.iter().map(|(key, value)| Ok((&**key, self.import(value, depth)?))))?,
        })
    }
}

/// A string that refuses to grow past the limits.
pub struct Text<'a> {
    pub built: String,
    pub context: &'a Context,
}

impl Text<'_> {
    pub fn push(&mut self, part: &str) -> Result<()> {
        self.repeat(part, 1)
    }

    pub fn repeat(&mut self, part: &str, count: usize) -> Result<()> {
        let size = part.len().saturating_mul(count);
        text_fits(self.built.len().saturating_add(size))?;
        self.context.spend(size + 1)?;
        self.built.extend(std::iter::repeat_n(part, count.min(size)));
        Ok(())
    }
}
