//! Judges every version of every object, as watches of the undisturbed API server bring them.
//!
//! All kinds share one etcd, so resource versions order the events of different watches too.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value;
use tiphys_object::Fields;
use tiphys_sandbox::{Api, Watch};

use super::model::{HOOKS, Key, Model, WAVES, is_kept};
use super::rig::{HOME, TARGET};

const KINDS: [&str; 4] = ["Application", "ConfigMap", "Deployment", "Pod"];

/// An operation of the application with hooks.
struct Operation {
    /// The resource version that first showed it.
    began: u64,
    /// It was a whole sync, and succeeded.
    needs_hooks: bool,
}

pub struct Judge {
    _watches: [Watch; 4],
    events: Receiver<(&'static str, Value)>,
    live: BTreeMap<Key, Value>,
    /// By kind, the resource version that its watch has reached, and the one that it has to.
    reached: BTreeMap<&'static str, u64>,
    expected: BTreeMap<&'static str, u64>,
    /// The UIDs whose deletion is the test's own doing or has been judged, until they are gone.
    excused: BTreeSet<String>,
    /// The highest serial so far of each thing that must not go backwards.
    marks: BTreeMap<String, usize>,
    operations: Vec<Operation>,
    /// Each hook's creations, as resource versions in order.
    hook_runs: [Vec<u64>; 3],
    counts: BTreeMap<&'static str, usize>,
    recent: VecDeque<String>,
}

fn version(object: &Value) -> u64 {
    object.text(&["metadata", "resourceVersion"]).parse().unwrap_or_default()
}

fn serial(object: &Value) -> Option<usize> {
    object.label("serial")?.parse().ok()
}

fn owner(object: &Value) -> Option<&str> {
    object.annotation("argocd.argoproj.io/tracking-id")?.split(':').next()
}

fn is_going(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

impl Judge {
    pub fn new(api: &Api) -> Self {
        let (sender, events) = channel();
        let watch = |kind| {
            let sender = sender.clone();
            api.watch(kind, move |event| drop(sender.send((kind, event.clone())))).unwrap()
        };
        Self {
            _watches: KINDS.map(watch),
            events,
            live: BTreeMap::new(),
            reached: BTreeMap::new(),
            expected: BTreeMap::new(),
            excused: BTreeSet::new(),
            marks: BTreeMap::new(),
            operations: Vec::new(),
            hook_runs: Default::default(),
            counts: BTreeMap::new(),
            recent: VecDeque::new(),
        }
    }

    /// The test is about to delete this object.
    pub fn excuse(&mut self, uid: &Value) {
        self.excused.insert(uid.as_str().unwrap().to_owned());
    }

    /// Nothing has converged before this write of the test's has been seen.
    pub fn expect(&mut self, kind: &'static str, written: &Value) {
        let expected = self.expected.entry(kind).or_default();
        *expected = version(written).max(*expected);
    }

    /// Judges the events that have arrived, and says what rule one of them breaks.
    pub fn review(&mut self, model: &Model) -> Result<(), String> {
        while let Ok((kind, mut event)) = self.events.try_recv() {
            let (object, change) = (event["object"].take(), event.text(&["type"]));
            assert_ne!(change, "ERROR", "the judge lost events: {object}");
            self.reached.insert(kind, version(&object));
            let name = object.text(&["metadata", "name"]);
            let is_ours = object.text(&["metadata", "namespace"]) == if kind == "Application" { HOME } else { TARGET };
            if !is_ours || (kind == "Pod" && !name.starts_with("hook-")) {
                continue;
            }
            let key = (kind, name.to_owned());
            self.remember(change, &key, &object);
            match HOOKS.iter().position(|hook| name.starts_with(hook)) {
                Some(hook) => self.hook_runs[hook].extend((change == "ADDED").then(|| version(&object))),
                None => self.judge(change, &key, &object, model)?,
            }
            if change == "DELETED" {
                self.excused.remove(object.text(&["metadata", "uid"]));
                self.live.remove(&key);
            } else {
                self.live.insert(key, object);
            }
        }
        self.check_hooks()
    }

    fn judge(&mut self, change: &str, key: &Key, object: &Value, model: &Model) -> Result<(), String> {
        let ((kind, name), uid) = (key, object.text(&["metadata", "uid"]));
        if (change == "DELETED" || is_going(object)) && self.excused.insert(uid.to_owned()) {
            *self.counts.entry("deletions judged").or_default() += 1;
            if is_kept(name) || !model.has_dropped(key, serial(object).unwrap_or_default()) {
                return Err(format!("{kind} {name} ({uid}) was deleted, though Git declares or keeps it"));
            }
        }
        // While an object moves, its former application may still finish a sync.
        self.advance(format!("{kind} {name} of {}", owner(object).unwrap_or_default()), serial(object))?;
        if *kind != "Application" {
            return Ok(());
        }
        let (status, state) = (&object["status"], &object["status"]["operationState"]);
        let last = status.items(&["history"]).last().unwrap_or_default();
        for (what, holder) in [("compared", &status["sync"]), ("synced", &state["syncResult"]), ("deployed", last)] {
            self.advance(
                format!("the {what} revision of {name} ({uid})"),
                model.serial_of(holder.text(&["revision"])),
            )?;
        }
        let is_running = |application: &Value| application["operation"].is_object();
        let turn = (self.live.get(key).is_some_and(is_running), is_running(object));
        *self.counts.entry("operations").or_default() += usize::from(turn == (false, true));
        match (turn, self.operations.last_mut()) {
            _ if name != WAVES => {}
            ((false, true), _) => self.operations.push(Operation { began: version(object), needs_hooks: false }),
            ((true, false), Some(operation)) => {
                operation.needs_hooks =
                    state["phase"] == "Succeeded" && state["operation"]["sync"]["resources"].is_null();
            }
            _ => {}
        }
        Ok(())
    }

    fn advance(&mut self, what: String, serial: Option<usize>) -> Result<(), String> {
        let Some(serial) = serial else { return Ok(()) };
        match self.marks.insert(what.clone(), serial) {
            Some(mark) if mark > serial => Err(format!("{what} went back from commit {mark} to commit {serial}")),
            _ => Ok(()),
        }
    }

    /// For each operation and hook, how often it has run, as far as the watch of Applications has come.
    fn runs(&self) -> impl Iterator<Item = (&Operation, &'static str, usize)> {
        let ends =
            self.operations.iter().skip(1).map(|next| next.began).chain(self.reached.get("Application").copied());
        self.operations.iter().zip(ends).flat_map(|(operation, end)| {
            HOOKS.into_iter().zip(&self.hook_runs).map(move |(hook, runs)| {
                let before = |limit| runs.partition_point(|run| *run < limit);
                (operation, hook, before(end) - before(operation.began))
            })
        })
    }

    fn check_hooks(&self) -> Result<(), String> {
        self.runs().find(|(.., count)| *count > 1).map_or(Ok(()), |(operation, hook, count)| {
            Err(format!("{hook} ran {count} times in the operation that began at version {}", operation.began))
        })
    }

    /// One way in which the cluster is not yet as Git says, if there is any.
    pub fn unfinished(&self, model: &Model) -> Option<String> {
        if let Some(kind) = KINDS.iter().find(|kind| self.reached.get(*kind) < self.expected.get(*kind)) {
            return Some(format!("the watch of {kind} lags"));
        }
        if let Some((kind, name)) = model.head().keys().find(|key| !self.live.contains_key(key)) {
            return Some(format!("{kind} {name} is missing"));
        }
        let were_tidied = self.operations.last().is_some_and(|operation| operation.needs_hooks);
        for (key @ (kind, name), object) in &self.live {
            let is_right = match model.head().get(key) {
                Some(declared) => (declared.serial, declared.owner) == (serial(object), owner(object)),
                None if name == HOOKS[0] || (name.starts_with("hook-") && !were_tidied) => {
                    object["metadata"]["finalizers"].is_null()
                }
                None => is_kept(name),
            };
            let is_doomed = self.excused.contains(object.text(&["metadata", "uid"]));
            if !is_right || is_doomed || (*kind == "Application" && !is_at_rest(object, model)) {
                return Some(format!("{kind} {name} is {}", describe(object)));
            }
        }
        let skipped = self.runs().find(|(operation, _, count)| operation.needs_hooks && *count == 0);
        skipped.map(|(operation, hook, _)| format!("the operation from version {} skipped {hook}", operation.began))
    }

    fn remember(&mut self, change: &str, (kind, name): &Key, object: &Value) {
        *self.counts.entry("events").or_default() += 1;
        self.recent.push_back(format!("{:>8} {change} {kind} {name}: {}", version(object), describe(object)));
        self.recent.drain(..self.recent.len().saturating_sub(200));
    }

    pub fn last_events(&self) -> String {
        Vec::from_iter(BTreeSet::from_iter(self.recent.iter().map(String::as_str))).join("\n")
    }

    pub fn summary(&self) -> String {
        format!("{} hooks ran; {:?}", self.hook_runs.iter().map(Vec::len).sum::<usize>(), self.counts)
    }
}

fn is_at_rest(application: &Value, model: &Model) -> bool {
    let status = &application["status"];
    application["operation"].is_null()
        && (status["sync"]["status"] == "Synced" && status["sync"]["revision"] == model.head_id())
        && status["health"]["status"] == "Healthy"
        && status.items(&["conditions"]).iter().all(|condition| condition["type"] == "RetainedResourceWarning")
}

fn describe(object: &Value) -> String {
    let (status, going) = (&object["status"], if is_going(object) { ", going" } else { "" });
    let mut text = format!("at {:?} of {:?}{going}", object.label("serial"), owner(object));
    if let (Some(sync), state) = (status.get("sync"), &status["operationState"]) {
        let conditions = Value::from_iter(status.items(&["conditions"]).iter().map(|it| it["message"].clone()));
        let (health, revision) = (&status["health"]["status"], state.text(&["syncResult", "revision"]));
        text += &format!(", {} {health} at {:.7} {conditions}", sync["status"], sync.text(&["revision"]));
        text += &format!(", operation {} at {revision:.7}: {}", state["phase"], state["message"]);
    }
    text
}
