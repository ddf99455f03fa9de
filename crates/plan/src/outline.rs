//! A plan as people read it: what happens to each object, field by field, and why.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiphys_diff::FieldChange;
use tiphys_object::{GroupKind, MASK, ObjectKey};

use crate::{Action, Entry, Memo, Plan, Policy, Request, State};

/// The places in a Secret that hold nothing secret.
const PLAIN_IN_A_SECRET: &[&str] =
    &[".type", ".immutable", ".metadata.labels.", ".metadata.annotations.argocd.argoproj.io/"];

/// What a sync or a deletion would do. It holds no Secret's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outline {
    /// The Application's name.
    pub name: String,
    /// The Application's namespace.
    pub namespace: String,
    /// The revision of each source.
    pub revisions: Vec<String>,
    /// One for each object, by wave.
    pub steps: Vec<Step>,
    /// What would keep it from running, or hold it up.
    pub obstacles: Vec<String>,
}

/// An object, named as the API names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    /// Its API group.
    pub group: String,
    /// Its API version.
    pub version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

/// What happens to one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Step {
    /// Which object.
    pub object: Reference,
    /// What is done.
    pub action: Verb,
    /// Why, where the action does not say it all.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// Its sync wave.
    pub wave: i32,
    /// The phases in which it runs as a hook.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<String>,
    /// It is not in Git, and does not make the application OutOfSync.
    pub ignore_extraneous: bool,
    /// It is deleted only after somebody approves.
    pub needs_approval: bool,
    /// The fields that differ.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FieldChange>,
}

/// What is done with an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    /// It is made.
    Create,
    /// Some of its fields are written.
    Change,
    /// It is deleted and made again.
    Recreate,
    /// It is deleted.
    Prune,
    /// It is not in Git, and stays.
    Keep,
    /// It runs as a hook.
    Hook,
    /// It is as Git declares it.
    #[default]
    Unchanged,
    /// It is no part of the request.
    Skip,
    /// The sync would fail on it.
    Refuse,
    /// It cannot be told.
    Unknown,
}

impl Outline {
    /// Describes the plan for `request`. The name and the revisions are left to the caller.
    pub fn of(plan: &Plan, policy: &Policy, request: &Request, memo: &Memo) -> Self {
        let mut steps: Vec<Step> = plan.entries.iter().filter_map(|it| Step::of(it, policy, request, memo)).collect();
        steps.sort_by_key(|step| step.wave);
        let shared = plan.shared(policy).filter(|_| request.options.fail_on_shared_resource == Some(true));
        let obstacles = plan.obstacle().map(ToString::to_string).into_iter().chain(shared.map(|notice| notice.message));
        Self { steps, obstacles: obstacles.collect(), ..Self::default() }
    }
}

impl Step {
    fn of(entry: &Entry, policy: &Policy, request: &Request, memo: &Memo) -> Option<Self> {
        let (action, reason) = match (&entry.action, &entry.state) {
            (Action::Refuse(why), _) => (Verb::Refuse, why.clone()),
            (_, State::Unknown(unknown)) => (Verb::Unknown, unknown.to_string()),
            (Action::Apply(_), State::Missing) => (Verb::Create, String::new()),
            (Action::Apply(way), _) if way.always_recreate => (Verb::Recreate, "Force and Replace are both set".into()),
            (Action::Apply(_), State::InSync(_)) => {
                (Verb::Change, "a sync writes ignored fields too, unless RespectIgnoreDifferences=true".into())
            }
            (Action::Apply(way), _) if way.replace => (Verb::Change, "Replace=true replaces the whole object".into()),
            (Action::Apply(_), _) => (Verb::Change, String::new()),
            (Action::RunHook(_), _) => (Verb::Hook, String::new()),
            (Action::Prune { .. }, _) if request.deleting => (Verb::Prune, "it goes with the application".into()),
            (Action::Prune { .. }, _) => (Verb::Prune, "it is no longer in Git".into()),
            (Action::Hold(hold), _) => (Verb::Keep, hold.cause().into()),
            (_, State::InSync(_)) => (Verb::Unchanged, String::new()),
            // What is left of a hook that ran.
            (_, State::Hook) if entry.target.is_none() => return None,
            (_, State::Hook) => (Verb::Skip, "this sync does not run it".into()),
            _ => (Verb::Skip, "it is not selected".into()),
        };
        let hook = entry.directives().and_then(|it| it.hook.as_ref()).filter(|_| action == Verb::Hook);
        let types = hook.iter().flat_map(|hook| &hook.types).filter(|kind| kind.phase().is_none() == request.deleting);
        let phases: Vec<String> = types.map(ToString::to_string).collect();
        if action == Verb::Hook && phases.is_empty() {
            return None;
        }
        let writes = matches!(action, Verb::Change | Verb::Recreate);
        let told = writes.then(|| memo.explain(entry, policy, &request.options)).flatten().unwrap_or_default();
        let changes = [told.changes, told.overwritten].into_iter().flatten();
        Some(Self {
            object: Reference::new(&entry.key, entry.version()),
            action,
            reason,
            wave: entry.wave(),
            phases,
            ignore_extraneous: entry.ignore_extraneous,
            needs_approval: entry.action == Action::Prune { confirm: true },
            changes: changes.map(|change| discreet(&entry.key, change)).collect(),
        })
    }
}

/// `change`, without the values if they are a Secret's.
pub(crate) fn discreet(key: &ObjectKey, change: FieldChange) -> FieldChange {
    if !key.kind.is_secret() || PLAIN_IN_A_SECRET.iter().any(|plain| change.path.starts_with(plain)) {
        return change;
    }
    let hidden = |value: &Value, mask: String| if value.is_null() { Value::Null } else { mask.into() };
    FieldChange {
        before: hidden(&change.before, MASK.into()),
        after: hidden(&change.after, format!("{MASK}++++")),
        ..change
    }
}

impl Reference {
    /// The object `key`, in an API version.
    pub fn new(key: &ObjectKey, version: &str) -> Self {
        let ObjectKey { kind: GroupKind { group, kind }, namespace, name } = key;
        let [group, kind, namespace, name] = [group, kind, namespace, name].map(ToString::to_string);
        Self { group, version: version.to_owned(), kind, namespace, name }
    }

    /// Its key.
    pub fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}
