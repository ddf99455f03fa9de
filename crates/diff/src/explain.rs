//! A verdict's mismatches with their values, for people to read.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tiphys_object::Fields;

use crate::field_set::{FieldSet, child, field};
use crate::verdict::find;
use crate::walk::{Evidence, Mismatch, Step, skipped};
use crate::{MANAGER, Receipt, RuleError, Rules, edit};

/// One field that differs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FieldChange {
    /// Where, such as `.spec.replicas`.
    pub path: String,
    /// The value now. Null stands for absent.
    pub before: Value,
    /// The value afterwards. Null stands for absent.
    pub after: Value,
    /// The program that last wrote the field, if that was not a sync.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub manager: String,
}

/// What an apply would do to a live object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Explanation {
    /// The differences that count.
    pub changes: Vec<FieldChange>,
    /// The differences that are ignored, and that an apply writes all the same.
    pub overwritten: Vec<FieldChange>,
    /// A dry run could add to `changes`.
    pub incomplete: bool,
    /// The live object without what is ignored, and spelt like the manifest wherever a difference does not count.
    pub before: Value,
    /// `before`, with the `changes` made.
    pub after: Value,
    /// The manifest with the fields that an apply removes, if there are any.
    pub declared_before: Option<Value>,
}

/// Spells out what [`compare`](crate::compare) judges.
pub fn explain(desired: &Value, live: &Value, rules: &Rules, receipt: &Receipt) -> Result<Explanation, RuleError> {
    let found = find(desired, live, rules)?;
    let is_doubtful = |it: &Mismatch| it.evidence == Evidence::Weak && !receipt.confirms(it);
    let is_real = |it: &&Mismatch| !receipt.excuses(it) && !is_doubtful(it);
    let counted = || found.iter().filter(|it| !it.ignored);
    let shown = |taken: &dyn Fn(&&Mismatch) -> bool| {
        let mut state = live.clone();
        edit::take_desired(&mut state, found.iter().filter(taken));
        for path in skipped(desired, live, rules) {
            match desired.at(&path) {
                Value::Null => drop(state.pull(&path)),
                declared => state.put(&path, declared.clone()),
            }
        }
        ["managedFields", "creationTimestamp"].into_iter().for_each(|field| drop(state.pull(&["metadata", field])));
        rules.ignore.marks(&state)?.erase(&mut state);
        Ok(state)
    };
    let (before, after) = (shown(&|it| it.ignored || !is_real(it))?, shown(&|_| true)?);
    let removals = || counted().filter(is_real).filter(|it| it.desired.is_null());
    let declared_before = removals().next().map(|_| {
        let mut manifest = desired.clone();
        edit::keep_live(&mut manifest, removals());
        manifest
    });
    let writers = if found.is_empty() { Vec::new() } else { writers(live) };
    let change = |mismatch: &Mismatch| FieldChange {
        path: mismatch.place(),
        before: mismatch.live.clone(),
        after: mismatch.desired.clone(),
        manager: writers.iter().find(|(_, fields)| owns(fields, &mismatch.path)).map_or("", |(name, _)| name).into(),
    };
    Ok(Explanation {
        changes: counted().filter(is_real).map(change).collect(),
        overwritten: found
            .iter()
            .filter(|it| it.ignored && !rules.respect_ignored)
            .filter(is_real)
            .map(change)
            .collect(),
        incomplete: counted().any(|it| is_doubtful(it) && !receipt.excuses(it)),
        before,
        after,
        declared_before,
    })
}

/// The other programs that own fields, the latest writer first.
fn writers(live: &Value) -> Vec<(&str, FieldSet)> {
    let mut entries: Vec<&Value> =
        live.items(&["metadata", "managedFields"]).iter().filter(|entry| entry["manager"] != MANAGER).collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.text(&["time"])));
    entries.into_iter().map(|entry| (entry.text(&["manager"]), FieldSet::parse(&entry["fieldsV1"]))).collect()
}

fn owns(fields: &FieldSet, path: &[Step]) -> bool {
    let Some((step, rest)) = path.split_first() else { return true };
    let inner = match step {
        Step::Field(name) => child(Some(fields), &field(name)),
        Step::Item { name, .. } => child(Some(fields), name),
    };
    inner.is_some_and(|inner| inner.is_leaf() || owns(inner, rest))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pod(env: Value) -> Value {
        json!({"apiVersion": "v1", "kind": "Pod", "spec": {"env": env}})
    }

    fn owned(mut live: Value, ours: Value, theirs: Value) -> Value {
        let entry = |manager: &str, operation: &str, fields: Value| json!({"manager": manager, "operation": operation, "fieldsV1": {"f:spec": {"f:env": fields}}});
        let entries = json!([entry(MANAGER, "Apply", ours), entry("kubectl-edit", "Update", theirs)]);
        live.put(&["metadata", "managedFields"], entries);
        live
    }

    #[test]
    fn a_removal_before_an_edit_and_two_additions_land_in_their_places() {
        let item = |name: &str, value: &str| json!({"name": name, "value": value});
        let whole = json!({".": {}, "f:name": {}, "f:value": {}});
        let live = owned(
            pod(json!([item("a", "1"), item("b", "edited"), item("theirs", "x")])),
            json!({r#"k:{"name":"a"}"#: whole, r#"k:{"name":"b"}"#: {".": {}, "f:name": {}}}),
            json!({r#"k:{"name":"b"}"#: {"f:value": {}}, r#"k:{"name":"theirs"}"#: whole}),
        );
        let desired = pod(json!([item("b", "2"), item("c", "3"), item("d", "4")]));
        let told = explain(&desired, &live, &Rules::default(), &Receipt::default()).unwrap();

        assert_eq!(told.before["spec"], live["spec"]);
        assert_eq!(
            told.after["spec"]["env"],
            json!([item("b", "2"), item("theirs", "x"), item("c", "3"), item("d", "4")])
        );
        let edit = FieldChange {
            path: r#".spec.env[{"name":"b"}].value"#.into(),
            before: "edited".into(),
            after: "2".into(),
            manager: "kubectl-edit".into(),
        };
        assert_eq!((told.changes.len(), &told.changes[0]), (4, &edit));
        assert!(told.declared_before.unwrap().items(&["spec", "env"]).contains(&item("a", "1")));
    }

    #[test]
    fn what_the_server_made_of_a_value_is_no_change() {
        let fields = json!({r#"k:{"name":"a"}"#: {".": {}, "f:name": {}, "f:value": {}}});
        let live = owned(pod(json!([{"name": "a", "value": "mutated"}])), fields, json!({}));
        let (desired, rules) = (pod(json!([{"name": "a", "value": "1"}])), Rules::default());
        let told = explain(&desired, &live, &rules, &Receipt::of_apply(&desired, &live, &rules)).unwrap();
        assert_eq!((told.changes, &told.before), (Vec::new(), &told.after));
    }
}
