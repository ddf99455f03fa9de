//! Holds back a change that deletes most of a set until that very change is approved.
//!
//! The change is noted in an annotation, since Argo CD's CRD would drop a status field. The approval itself is never
//! removed, because it may come from Git.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tiphys_object::{Digest, Fields};
use tiphys_spec::names;

use super::{Plan, Situation};
use crate::{Rendered, Set};

const NOTE: &str = "tiphys.dev/withheld-deletion";
const MOST_UNAPPROVED: usize = 5;
/// How far the approver's clock may be behind.
const SKEW: SignedDuration = SignedDuration::from_mins(5);

impl Set {
    fn noted(&self) -> Value {
        self.annotation(NOTE).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// What names the deletion that waits for an approval. The status's message holds it too.
    pub fn withheld_change(&self) -> Option<String> {
        self.noted()["change"].as_str().map(str::to_owned)
    }
}

impl Situation<'_> {
    /// Keeps the note up to date, and returns why `doomed` deletions must wait, if they must.
    pub(super) fn guard(&self, plan: &mut Plan, rendered: &Rendered, doomed: usize) -> Option<String> {
        let (stored, noted) = (self.set.annotation(NOTE), self.set.noted());
        // The Applications that the same change creates must not make it look smaller.
        let present = self.owned().filter(|(_, member)| !member.deleting).count();
        let of = noted["of"].as_u64().map_or(present, |before| present.min(before as usize));
        let approval = self.set.annotation(names::DELETION_APPROVED).map(str::trim);
        let approval = approval.filter(|text| !text.is_empty() && !text.eq_ignore_ascii_case("false"));
        let change = Digest::lasting(&json!([self.set.uid, Vec::from_iter(rendered.applications.keys())])).to_string();
        let is_noted = noted["change"] == change;
        let since = noted.text(&["since"]).parse::<Timestamp>().ok().filter(|_| is_noted).unwrap_or(self.now);

        let is_large = doomed > MOST_UNAPPROVED && doomed * 2 > of;
        // An approval that was there before the change was withheld is for something else.
        let spent = if is_noted { approval.and(noted["spent"].as_str()) } else { approval };
        let note = is_large.then(|| json!({"change": change, "of": of, "since": since, "spent": spent}).to_string());
        let is_old = |text: &str| text.parse().is_ok_and(|at: Timestamp| since.duration_since(at) > SKEW);
        let is_approved = approval.is_some_and(|text| Some(text) != spent && !is_old(text));

        if note.as_deref() != stored {
            let mut annotations = self.set.metadata["annotations"].as_object().cloned().unwrap_or_default();
            annotations.remove(NOTE);
            annotations.extend(note.map(|note| (NOTE.to_owned(), note.into())));
            plan.own.push(("/metadata/annotations", annotations.into()));
        }
        (is_large && !is_approved).then(|| {
            format!(
                "{doomed} of {present} Applications would be deleted (change {change}). To approve: kubectl annotate \
                 --overwrite -n {} applicationset {} {}=$(date -u +%FT%TZ)",
                self.set.metadata.text(&["namespace"]),
                self.set.name,
                names::DELETION_APPROVED,
            )
        })
    }
}
