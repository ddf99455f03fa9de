//! The deletion of an application: PreDelete hooks, the cascade, PostDelete hooks, and their cleanup.
//!
//! The finalizers that remain are its whole state.

use std::collections::BTreeSet;

use jiff::Timestamp;
use tiphys_spec::names::{
    BACKGROUND_FINALIZER, FOREGROUND_FINALIZER, POST_DELETE_CLEANUP_FINALIZER, POST_DELETE_FINALIZER,
    PRE_DELETE_CLEANUP_FINALIZER, PRE_DELETE_FINALIZER, RESOURCES_FINALIZER,
};
use tiphys_spec::{HookType, Propagation};

use crate::effect::hook_outcome;
use crate::order::kind_rank;
use crate::plan::holds_data;
use crate::{Action, Deed, Desired, Effect, Entry, Plan};

/// Each kind of delete hook, with the finalizer that stands for running it and the one for cleaning up.
const HOOKS: [(HookType, &str, &str); 2] = [
    (HookType::PreDelete, PRE_DELETE_FINALIZER, PRE_DELETE_CLEANUP_FINALIZER),
    (HookType::PostDelete, POST_DELETE_FINALIZER, POST_DELETE_CLEANUP_FINALIZER),
];

/// The next move in a deletion.
#[derive(Debug)]
pub enum Teardown {
    /// Execute these in order, and plan again.
    Do(Vec<Effect>),
    /// Nothing can be done until the plan changes.
    Wait,
    /// It cannot go on, for this reason. The effects prepare another try, which comes after a pause.
    Stuck(String, Vec<Effect>),
    /// The part that this finalizer stands for is done.
    Remove(String),
    /// None of our finalizers is left.
    Done,
}

/// How a finalizer wants the application's objects deleted, if it is one that cascades.
pub fn propagation_of(finalizer: &str) -> Option<Propagation> {
    match finalizer {
        RESOURCES_FINALIZER | FOREGROUND_FINALIZER => Some(Propagation::Foreground),
        BACKGROUND_FINALIZER => Some(Propagation::Background),
        _ => None,
    }
}

/// `finalizers`, with those for delete hooks present exactly while `desired` has such hooks.
pub fn hook_finalizers(finalizers: &[String], desired: &Desired) -> Vec<String> {
    let mut finalizers = finalizers.to_vec();
    for (kind, run, cleanup) in HOOKS {
        let declared = desired.targets.iter().any(|target| target.is_hook(kind));
        for name in [run, cleanup] {
            match finalizers.iter().position(|present| present == name) {
                None if declared => finalizers.push(name.to_owned()),
                Some(position) if !declared => drop(finalizers.remove(position)),
                _ => {}
            }
        }
    }
    finalizers
}

/// Decides on a plan for [deletion](crate::Request::deletion), which was asked for at `since`.
pub fn teardown(plan: &Plan, finalizers: &[String], since: Timestamp, approved: Option<Timestamp>) -> Teardown {
    let has = |name: &str| finalizers.iter().any(|present| present == name);
    let [(pre, run_pre, _), (post, run_post, _)] = HOOKS;
    let cascade = finalizers.iter().find_map(|name| Some((name.as_str(), propagation_of(name)?)));
    let cleanup = HOOKS.into_iter().find(|(_, _, cleanup)| has(cleanup));
    let (finalizer, pending) = match (cascade, cleanup) {
        _ if has(run_pre) => (run_pre, run_hooks(plan, pre, since)),
        (Some((name, propagation)), _) => {
            // A namespace has to outlive the PostDelete hooks that run in it.
            let to_run = if has(run_post) { hooks(plan, post) } else { Vec::new() };
            let needed: BTreeSet<_> = to_run.iter().map(|hook| &hook.key.namespace).collect();
            let is_needed =
                |entry: &&Entry| entry.key.kind.pair() == ("", "Namespace") && needed.contains(&entry.key.name);
            let doomed = plan.entries.iter().filter(|entry| matches!(entry.action, Action::Prune { .. }));
            let (later, now): (Vec<&Entry>, Vec<&Entry>) = doomed.partition(is_needed);
            match delete_objects(plan, &now, propagation, approved >= Some(since)) {
                None if !later.is_empty() => (run_post, run_hooks(plan, post, since)),
                pending => (name, pending),
            }
        }
        _ if has(run_post) => (run_post, run_hooks(plan, post, since)),
        (_, Some((kind, _, name))) => (name, clean_up(plan, kind)),
        _ => return Teardown::Done,
    };
    match plan.obstacle() {
        Some(unknown) => Teardown::Stuck(unknown.to_string(), Vec::new()),
        None => pending.unwrap_or_else(|| Teardown::Remove(finalizer.to_owned())),
    }
}

fn hooks(plan: &Plan, kind: HookType) -> Vec<&Entry> {
    let mut hooks: Vec<&Entry> =
        plan.entries.iter().filter(|entry| entry.target.as_ref().is_some_and(|it| it.is_hook(kind))).collect();
    hooks.sort_by_key(|entry| (entry.wave(), kind_rank(&entry.key)));
    hooks
}

fn run_hooks(plan: &Plan, kind: HookType, since: Timestamp) -> Option<Teardown> {
    let (mut effects, mut failed, mut running) = (Vec::new(), Vec::new(), false);
    for entry in hooks(plan, kind) {
        let is_old =
            |hook: &crate::Live| hook.detail.is_some() && hook.created() < Some(since) && !holds_data(&hook.key);
        match (&entry.action, &entry.target, &entry.live) {
            (Action::Refuse(why), ..) => {
                return Some(Teardown::Stuck(format!("{kind} hook {}: {why}", entry.key), Vec::new()));
            }
            (_, _, Some(hook)) if hook.deleting && !hook.is_held() => running = true,
            (_, _, Some(hook)) if is_old(hook) => effects.extend(Effect::discard(hook, None)),
            (_, _, Some(hook)) => match hook_outcome(hook) {
                Some(Err(why)) => {
                    failed.push((format!("{kind} hook {} failed: {why}", entry.key), Effect::discard(hook, None)))
                }
                outcome => running |= outcome.is_none(),
            },
            (Action::RunHook(way), Some(target), None) => {
                effects.push(Effect {
                    key: entry.key.clone(),
                    phase: None,
                    deed: Deed::Apply(target.clone(), None, *way),
                });
            }
            _ => {}
        }
    }
    if !failed.is_empty() {
        let (reasons, discards): (Vec<_>, Vec<_>) = failed.into_iter().unzip();
        return Some(Teardown::Stuck(reasons.join("; "), discards.into_iter().flatten().collect()));
    }
    if effects.is_empty() { running.then_some(Teardown::Wait) } else { Some(Teardown::Do(effects)) }
}

/// The highest wave goes first, and is gone before the next.
fn delete_objects(plan: &Plan, doomed: &[&Entry], propagation: Propagation, approved: bool) -> Option<Teardown> {
    let doomed = || doomed.iter().copied();
    let wave = doomed().map(Entry::wave).max()?;
    if let Some(entry) =
        doomed().find(|entry| entry.action == Action::Prune { confirm: true } && !entry.is_going() && !approved)
    {
        let why = format!(
            "{} has Delete=confirm: approve with the annotation {}",
            entry.key,
            tiphys_spec::names::DELETION_APPROVED
        );
        return Some(Teardown::Stuck(why, Vec::new()));
    }
    // A held hook, of whatever wave, would keep its namespace from ever going.
    let is_ours = |entry: &&Entry| entry.target.is_some() || matches!(entry.action, Action::Prune { .. });
    let lives = plan.entries.iter().filter(is_ours).filter_map(|entry| entry.live.as_ref());
    let releases: Vec<Effect> = lives.filter(|live| live.is_held()).map(Effect::release).collect();
    if !releases.is_empty() {
        return Some(Teardown::Do(releases));
    }
    let effects = doomed().filter(|entry| entry.wave() == wave).filter_map(|entry| match entry.live.as_ref()? {
        live if live.deleting => None,
        live => Some(Effect { key: entry.key.clone(), phase: None, deed: Deed::Prune(live.clone(), propagation) }),
    });
    Some(Some(effects.collect::<Vec<_>>()).filter(|effects| !effects.is_empty()).map_or(Teardown::Wait, Teardown::Do))
}

fn clean_up(plan: &Plan, kind: HookType) -> Option<Teardown> {
    let tidy = |entry| Effect::clean_up(entry, |policy| policy.on_success);
    let effects: Vec<Effect> = hooks(plan, kind).into_iter().filter_map(tidy).collect();
    (!effects.is_empty()).then_some(Teardown::Do(effects))
}
