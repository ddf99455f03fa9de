//! From sets of parameters to Applications.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_diff::Ignore;
use tiphys_object::{Digest, Fields, Name, Packed};
use tiphys_spec::{Destination, SetParameters, names, parse};

use crate::application::{self, finalizers};
use crate::error::{Error, Result, Within, invalid};
use crate::generate::check_requirements;
use crate::plan::{most_at_once, step_of};
use crate::row::Row;
use crate::text::{Filler, MOST_BYTES, Scope};
use crate::{Parameters, Set, merge};

/// The Applications that a set asks for.
#[derive(Debug, Default)]
pub struct Rendered {
    /// By name.
    pub applications: BTreeMap<Name, Desired>,
    /// Each set of parameters that gives none, and why.
    pub faults: Vec<String>,
    /// Names that came out more than once. The first Application of each counts.
    pub duplicates: BTreeSet<Name>,
    /// Fields in the templates that an Application does not have.
    pub unknown_fields: BTreeSet<String>,
    /// Each entry of `ignoreApplicationDifferences`, with the name that it is for.
    pub(crate) ignored: Vec<(String, Ignore)>,
}

/// One Application as a set wants it.
#[derive(Debug)]
pub struct Desired {
    /// How many came before it, in the order of the parameters.
    pub position: usize,
    content: Packed,
    pub(crate) digest: Digest,
    pub(crate) project: Name,
    pub(crate) destination: Destination,
    pub(crate) step: Option<usize>,
}

impl Rendered {
    /// The faults and the duplicates, in words.
    pub fn complaints(&self) -> impl Iterator<Item = String> {
        let duplicates = self.duplicates.iter().map(|name| format!("{name}: duplicate name; only the first counts"));
        self.faults.iter().cloned().chain(duplicates)
    }
}

impl Desired {
    /// The Application, with neither namespace nor owner.
    pub fn manifest(&self) -> Value {
        let mut manifest = self.content();
        merge::overlay(&mut manifest, &json!({"apiVersion": names::API_VERSION, "kind": "Application"}));
        for field in ["labels", "annotations", "finalizers"] {
            if merge::pruned(&manifest["metadata"][field], &[]).is_null() {
                manifest.pull(&["metadata", field]);
            }
        }
        manifest
    }

    pub(crate) fn content(&self) -> Value {
        self.content.unpack()
    }
}

/// Renders the template once for each set of parameters. It fails only for a fault that concerns them all.
pub fn render(set: &Set, parameters: &Parameters, controller: &SetParameters, now: Timestamp) -> Result<Rendered> {
    check_strategy(set).within("strategy")?;
    let mut rendered = Rendered::default();
    for rule in &set.spec.ignore_application_differences {
        let mut ignore = Ignore::default();
        let added = ignore.add(&rule.json_pointers, &rule.jq_path_expressions, &[]);
        added.map_err(invalid).within("ignoreApplicationDifferences")?;
        rendered.ignored.push((rule.name.clone(), ignore));
    }
    let filler = Filler::new(set, now)?;
    for (generator, (template, found)) in parameters.0.iter().enumerate() {
        let (mut shown, mut before) = (Value::Null, &Row::default());
        for (position, parameters) in found.iter().enumerate() {
            parameters.replace(std::mem::replace(&mut before, parameters), &mut shown);
            let scope = filler.with_known(&shown, parameters.imprint());
            match application(set, controller, template, &scope, &mut rendered.unknown_fields) {
                Ok((name, _)) if rendered.applications.contains_key(&name) => drop(rendered.duplicates.insert(name)),
                Ok((name, desired)) => {
                    rendered.applications.insert(name, Desired { position: rendered.applications.len(), ..desired });
                }
                Err(error) => {
                    let name = scope.text(template.text(&["metadata", "name"])).ok().filter(|name| !name.is_empty());
                    let name = name.unwrap_or_else(|| outline(parameters));
                    rendered.faults.push(format!("{name} (item {} of generators[{generator}]): {error}", position + 1));
                }
            }
        }
    }
    Ok(rendered)
}

/// Enough to tell which parameters are meant, and none that is likely to be a secret.
fn outline(parameters: &Row) -> String {
    let telling = ["name", "path.path", "path", "path.filename", "repository", "number", "branch"];
    let flat = parameters.flat(&telling);
    let known: Vec<_> = telling.iter().filter_map(|key| Some(format!("{key}={}", flat[key].as_str()?))).collect();
    if known.is_empty() { "an Application".into() } else { known.join(" ") }
}

fn check_strategy(set: &Set) -> Result<()> {
    let Some(strategy) = &set.spec.strategy else { return Ok(()) };
    if !["", "AllAtOnce", "RollingSync"].contains(&strategy.kind.as_str()) {
        return Err(invalid(format!("the type {:?} is neither AllAtOnce nor RollingSync", strategy.kind)));
    }
    if !["", "allatonce", "reverse"].contains(&strategy.deletion_order.to_lowercase().as_str()) {
        return Err(invalid(format!(
            "the deletionOrder {:?} is neither AllAtOnce nor Reverse",
            strategy.deletion_order
        )));
    }
    set.asked_steps().iter().enumerate().try_for_each(|(position, step)| {
        let checked = check_requirements(&step.match_expressions).and(most_at_once(step, 0).map(drop));
        checked.within(&format!("rollingSync.steps[{position}]"))
    })
}

fn application(
    set: &Set,
    controller: &SetParameters,
    template: &Value,
    scope: &Scope,
    unknown: &mut BTreeSet<String>,
) -> Result<(Name, Desired)> {
    let mut object = scope.value(template).within("template")?;
    if finalizers(&object).next().is_none() && !set.preserves_resources() {
        object.put(&["metadata", "finalizers"], json!([names::RESOURCES_FINALIZER]));
    }
    if !set.spec.template_patch.is_empty() {
        let patch = scope.document(&set.spec.template_patch).within("templatePatch")?;
        apply_patch(&mut object, &patch).within("templatePatch")?;
    }
    let name = Name::from(object.text(&["metadata", "name"]));
    check_metadata(&name, &object["metadata"]).within("metadata")?;
    let mut spec = object.pull(&["spec"]).unwrap_or_default();
    application::give_types(&mut spec, unknown)?;
    let mut spec = application::normal_spec(&spec)?;
    let steps = set.steps(controller);
    let automated = spec.sync_policy.as_mut().and_then(|policy| policy.automated.as_mut());
    automated.filter(|_| !steps.is_empty()).into_iter().for_each(|automated| automated.enabled = Some(false));
    let content = application::content(&object, json!(spec));
    let text = content.to_string();
    if text.len() > MOST_BYTES {
        return Err(Error::TooMany { most: MOST_BYTES, what: "bytes in one Application" });
    }
    let desired = Desired {
        position: 0,
        content: Packed::from_json(&text),
        digest: application::digest(&content),
        step: step_of(steps, &content["metadata"]["labels"]),
        project: spec.project.into(),
        destination: spec.destination,
    };
    Ok((name, desired))
}

fn apply_patch(object: &mut Value, patch: &Value) -> Result<()> {
    if patch.is_null() {
        return Ok(());
    }
    if !patch.is_object() {
        return Err(invalid("it must be a map with metadata or spec"));
    }
    let project = object["spec"]["project"].clone();
    let joined: Value = finalizers(object).chain(finalizers(patch)).collect();
    merge::patch(object, patch);
    object.put(&["spec", "project"], project);
    if finalizers(patch).next().is_some() {
        object.put(&["metadata", "finalizers"], joined);
    }
    Ok(())
}

fn check_metadata(name: &str, metadata: &Value) -> Result<()> {
    // What did not come out as a name may stand for an Application that exists, so this holds back deletions.
    if name.is_empty() || tiphys_template::normalize(name) != name {
        let rule = "use lower-case letters, digits, - and ., as the function normalize gives them";
        return Err(invalid(format!("{name:?} is not a valid name; {rule}")).within("name"));
    }
    for field in ["labels", "annotations"] {
        parse::<BTreeMap<String, String>>(&metadata[field]).map_err(invalid).within(field)?;
    }
    parse::<Vec<String>>(&metadata["finalizers"]).map(drop).map_err(invalid).within("finalizers")
}
