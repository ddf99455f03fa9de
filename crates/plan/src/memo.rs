//! Comparisons that need not be made again, and what the server said about each object.

use std::collections::BTreeMap;

use serde_json::Value;
use tiphys_diff::{Explanation, Receipt, RuleError, Rules, Verdict};
use tiphys_object::{Digest, Name, ObjectKey};
use tiphys_spec::SyncOptions;

use crate::{Entry, Live, Policy, State, Target, Unknown};

#[derive(Clone, Default)]
struct Compared {
    uid: Name,
    receipt: Receipt,
    /// The manifest and the live content that `verdict` is about.
    of: [Digest; 2],
    verdict: Option<Verdict>,
}

/// One application's remembered comparisons. Losing them costs time and a few dry runs, and changes no plan.
#[derive(Clone, Default)]
pub struct Memo {
    compared: BTreeMap<ObjectKey, Compared>,
    /// Dry runs that got no answer, since the last [`Memo::retry_dry_runs`].
    unanswered: BTreeMap<ObjectKey, String>,
}

impl Memo {
    /// Forgets the verdicts, because the policy changed. What the server said still holds.
    pub fn reconsider(&mut self) {
        self.compared.values_mut().for_each(|compared| compared.verdict = None);
    }

    /// Forgets the objects that `keep` does not name.
    pub fn retain(&mut self, keep: impl Fn(&ObjectKey) -> bool) {
        self.compared.retain(|key, _| keep(key));
    }

    /// Records the receipt of an apply to the object with this UID.
    pub fn applied(&mut self, key: &ObjectKey, uid: &str, receipt: Receipt) {
        self.compared.insert(key.clone(), Compared { uid: uid.into(), receipt, ..Compared::default() });
    }

    /// Records a dry run of `target` over `live`: the server's reply, or none if it refused.
    pub fn tried(&mut self, target: &Target, live: &Live, reply: Option<&Value>, rules: &Rules) {
        self.applied(&target.key, &live.uid, Receipt::of_dry_run(&target.body.unpack(), &live.body(), reply, rules));
    }

    /// Records that the server could not be asked about an object, which leaves its state unknown.
    pub fn unanswered(&mut self, key: &ObjectKey, error: String) {
        self.unanswered.insert(key.clone(), error);
    }

    /// Lets the next plan ask again for what was [unanswered](Self::unanswered).
    pub fn retry_dry_runs(&mut self) {
        self.unanswered.clear();
    }

    /// The comparison of an entry, with values. There is none of an object that the project does not permit.
    pub fn explain(&self, entry: &Entry, policy: &Policy, options: &SyncOptions) -> Option<Explanation> {
        let (target, live) = (entry.target.as_ref()?, entry.visible(policy).filter(|live| live.detail.is_some())?);
        let none = Receipt::default();
        let receipt = self.compared.get(&entry.key).filter(|it| it.uid == live.uid).map_or(&none, |it| &it.receipt);
        tiphys_diff::explain(&target.body.unpack(), &live.body(), &policy.rules(target, options).ok()?, receipt).ok()
    }

    pub(crate) fn needing(&self, key: &ObjectKey, need: Unknown) -> State {
        let failed = if need == Unknown::NeedsDryRun { Unknown::Untried } else { Unknown::Because };
        State::Unknown(self.unanswered.get(key).map_or(need, |error| failed(format!("{key}: {error}"))))
    }

    pub(crate) fn compare(&mut self, target: &Target, live: &Live, policy: &Policy) -> Result<Verdict, RuleError> {
        let compared = self.compared.entry(target.key.clone()).or_default();
        if compared.uid != live.uid {
            *compared = Compared { uid: live.uid.clone(), ..Compared::default() };
        }
        let of = [target.digest, Digest::of(&live.detail.as_ref().map(|detail| &detail.body))];
        if let Some(verdict) = compared.verdict.as_ref().filter(|_| compared.of == of) {
            return Ok(verdict.clone());
        }
        let rules = policy.rules(target, &policy.options)?;
        let verdict = tiphys_diff::compare(&target.body.unpack(), &live.body(), &rules, &mut compared.receipt)?;
        (compared.of, compared.verdict) = (of, Some(verdict.clone()));
        Ok(verdict)
    }
}
