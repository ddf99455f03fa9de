//! Templates, and the message that they make together.

use std::collections::BTreeMap;

use serde_json::Value;
use tiphys_template::{Cause, Format, Scope, Template, TemplateError};

use crate::catalog::{Catalog, entries, map, text};
use crate::failure::{Failure, Result};

/// Each field of one template by its dotted path, such as `slack.attachments`.
pub(crate) struct Wording(BTreeMap<String, Result<Template, TemplateError>>);

impl Wording {
    /// A field that does not parse is noted, and fails only the services that read it.
    pub fn parse(template: &Value, notes: &mut Vec<String>) -> Result<Self, String> {
        let (mut fields, mut open) = (BTreeMap::new(), vec![(String::new(), map(template)?)]);
        while let Some((prefix, section)) = open.pop() {
            for (key, value) in entries(section) {
                if value.is_object() {
                    open.push((format!("{prefix}{key}."), value));
                } else {
                    fields.insert(format!("{prefix}{key}"), Template::parse(&text(value)));
                }
            }
        }
        let broken = fields.iter().filter_map(|(path, field)| Some(format!("{path}: {}", field.as_ref().err()?)));
        notes.extend(broken);
        let lacking = entries(&template["github"]).filter(|(key, value)| value.is_object() && *key != "status");
        notes.extend(lacking.map(|(key, _)| format!("github.{key} is not supported: only commit statuses are sent")));
        Ok(Self(fields))
    }
}

/// The templates of one condition, with what they read.
pub(crate) struct Message<'a> {
    templates: Vec<(&'a str, &'a Wording)>,
    pub scope: Scope<'a>,
}

impl<'a> Message<'a> {
    pub fn new(catalog: &'a Catalog, send: &'a [String], scope: Scope<'a>) -> Result<Self> {
        let templates = send.iter().map(|name| Ok((name.as_str(), catalog.template(name)?)));
        Ok(Self { templates: templates.collect::<Result<_>>()?, scope })
    }

    /// Whether a template has a field whose path begins so.
    pub fn has(&self, prefix: &str) -> bool {
        self.templates.iter().any(|(_, wording)| wording.0.keys().any(|path| path.starts_with(prefix)))
    }

    /// The field of the last template in which it is not empty, and that template's name.
    fn find(&self, path: &str, format: Format) -> Result<(String, &'a str)> {
        for (name, wording) in self.templates.iter().rev() {
            let Some(field) = wording.0.get(path) else { continue };
            match field.as_ref().map_err(Clone::clone).and_then(|field| field.render_as(format, &self.scope)) {
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => return Ok((text, name)),
                Err(TemplateError { cause: Cause::Asks(question), .. }) => return Err(Failure::Asks(question)),
                Err(error) => return Err(format!("the template {name}: {path}: {error}").into()),
            }
        }
        Ok(Default::default())
    }

    pub fn render(&self, path: &str, format: Format) -> Result<String> {
        self.find(path, format).map(|(text, _)| text)
    }

    /// The first of these fields that is not empty.
    pub fn first(&self, paths: &[&str], format: Format) -> Result<String> {
        let mut texts = paths.iter().map(|path| self.render(path, format));
        texts.find(|text| !matches!(text.as_deref(), Ok(""))).unwrap_or(Ok(String::new()))
    }

    /// A short field, without the space around it.
    pub fn word(&self, path: &str) -> Result<String> {
        self.render(path, Format::Text).map(|text| text.trim().into())
    }

    /// A field that holds JSON, or null if it is empty.
    pub fn json(&self, path: &str) -> Result<Value> {
        let (text, name) = self.find(path, Format::Json)?;
        let broken = |error| format!("the template {name}: {path} does not give JSON: {error}").into();
        if text.is_empty() { Ok(Value::Null) } else { serde_json::from_str(&text).map_err(broken) }
    }
}
