//! From mismatches, and what the server has said about them, to a verdict.

use serde_json::Value;
use tiphys_object::Digest;

use crate::ownership::Ownership;
use crate::walk::{Evidence, Mismatch, mismatches};
use crate::{DryRun, RuleError, Rules, kinds};

const MOST_PLACES: usize = 20;

/// Whether an apply would change the live object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It would not, ignored fields aside.
    Same {
        /// Ignored fields differ.
        masked: bool,
        /// Declared fields that the server does not store, as it does not with a misspelt one.
        dropped: Changes,
    },
    /// It would.
    Differs(Changes),
    /// Only the server can tell: record a dry run in the receipt and compare again.
    Unsure,
}

/// The first places that differ, such as `.spec.replicas`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes(pub Vec<String>);

/// What the server has shown about one object: which mismatches it causes itself, and which are real.
#[derive(Clone, Debug, Default)]
pub struct Receipt {
    /// The manifest that was last seen applied or tried.
    desired: Option<Digest>,
    excused: Box<[Digest]>,
    confirmed: Box<[Digest]>,
    /// Where admission would change the live object, if that was asked.
    mutations: Option<Box<[String]>>,
}

impl Receipt {
    /// The receipt for applying `desired`, to which the server answered `reply`.
    pub fn of_apply(desired: &Value, reply: &Value, rules: &Rules) -> Self {
        Self::excusing(find(desired, reply, rules).unwrap_or_default(), desired, rules)
    }

    /// The receipt for a dry run against `live`. Without a `reply` the server refused it, so every mismatch is real.
    pub fn of_dry_run(desired: &Value, live: &Value, reply: Option<&Value>, rules: &Rules) -> Self {
        let owners = Ownership::of(desired, live, rules);
        // By the live object's owners, a mismatch that the apply would leave as it is looks the same in the reply.
        let lasting = reply.and_then(|reply| mismatches(desired, reply, &owners, rules).ok());
        let mut receipt = Self::excusing(lasting.unwrap_or_default(), desired, rules);
        receipt.confirmed = digests(&mismatches(desired, live, &owners, rules).unwrap_or_default());
        if let Some((reply, mutations)) = reply.zip(receipt.mutations.as_mut()) {
            let mut predicted = reply.clone();
            kinds::tidy(&mut predicted);
            let found = find(&predicted, live, rules).unwrap_or_default();
            *mutations = found.iter().filter(|mismatch| !mismatch.ignored).map(Mismatch::place).collect();
        }
        receipt
    }

    /// Whether the server causes this mismatch itself.
    pub(crate) fn excuses(&self, mismatch: &Mismatch) -> bool {
        self.excused.binary_search(&mismatch.digest()).is_ok()
    }

    /// Whether a dry run met this mismatch.
    pub(crate) fn confirms(&self, mismatch: &Mismatch) -> bool {
        self.confirmed.binary_search(&mismatch.digest()).is_ok()
    }

    fn excusing(mut found: Vec<Mismatch>, desired: &Value, rules: &Rules) -> Self {
        // These were never sent as Git has them, so they must count again if the rule goes.
        found.retain(|mismatch| !(mismatch.ignored && rules.respect_ignored));
        let mutations = (rules.dry_run == DryRun::WithMutations).then(Box::default);
        Self { desired: Some(Digest::of(desired)), excused: digests(&found), confirmed: Box::default(), mutations }
    }
}

/// Compares a [normalised](crate::normalize) manifest with the live object, and keeps `receipt` current.
pub fn compare(desired: &Value, live: &Value, rules: &Rules, receipt: &mut Receipt) -> Result<Verdict, RuleError> {
    let digest = Digest::of(desired);
    let edited = receipt.desired.is_some_and(|known| known != digest);
    let seen = receipt.desired == Some(digest);
    let is_real = |mismatch: &Mismatch| {
        let local = rules.dry_run == DryRun::WhenUnsure;
        match mismatch.evidence {
            Evidence::Leftover => true,
            Evidence::Foreign if local => true,
            Evidence::Ours if local && edited => true,
            _ => seen && receipt.confirms(mismatch),
        }
    };

    let mut found = find(desired, live, rules)?;
    let is_excused = |mismatch: &mut Mismatch| receipt.excuses(mismatch);
    let lost =
        found.extract_if(.., is_excused).filter(|it| it.evidence == Evidence::Ours && it.live.is_null() && !it.ignored);
    let mut dropped: Vec<String> = lost.map(|mismatch| mismatch.place()).collect();
    dropped.truncate(MOST_PLACES);
    let (ignored, open): (Vec<_>, Vec<_>) = found.iter().partition(|mismatch| mismatch.ignored);
    let with_mutations = rules.dry_run == DryRun::WithMutations;
    let mutations = receipt.mutations.as_ref().filter(|_| seen && with_mutations);
    let real = open.iter().filter(|mismatch| is_real(mismatch)).map(|mismatch| mismatch.place());
    let places: Vec<String> = real.chain(mutations.into_iter().flatten().cloned()).take(MOST_PLACES).collect();
    if !places.is_empty() {
        return Ok(Verdict::Differs(Changes(places)));
    }
    if !open.is_empty() || (with_mutations && mutations.is_none()) {
        return Ok(Verdict::Unsure);
    }
    receipt.mutations.take_if(|_| !seen);
    receipt.desired = Some(digest);
    Ok(Verdict::Same { masked: !ignored.is_empty(), dropped: Changes(dropped) })
}

/// A digest of everything in `live` that [`compare`] can act on. While it stands still, so does the verdict.
pub fn footprint(desired: &Value, live: &Value, rules: &Rules) -> Result<Digest, RuleError> {
    let found = find(desired, live, rules)?;
    let open: Vec<Digest> = found.iter().filter(|mismatch| !mismatch.ignored).map(Mismatch::digest).collect();
    Ok(Digest::of(&open))
}

pub(crate) fn find<'a>(desired: &'a Value, live: &'a Value, rules: &Rules) -> Result<Vec<Mismatch<'a>>, RuleError> {
    mismatches(desired, live, &Ownership::of(desired, live, rules), rules)
}

fn digests(found: &[Mismatch]) -> Box<[Digest]> {
    let mut digests: Box<[Digest]> = found.iter().map(Mismatch::digest).collect();
    digests.sort_unstable();
    digests
}
