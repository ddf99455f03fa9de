//! Starting and ending syncs. The API only writes `operation`; the controller does the rest.

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_engine::{Stored, View};
use tiphys_object::Fields;
use tiphys_spec::{
    ApplicationSpec, Destination, Initiator, Operation, OperationPhase, StrategyOptions, SyncOperation, SyncOptions,
    SyncStrategy, SyncWindow, WindowVerdict,
};

use super::access::{RESOURCE, rbac_name, unplannable};
use super::edit::{put, remove, rewrite};
use super::parts::{spec_of, status_of};
use crate::call::{Answer, Call};
use crate::services::events;
use crate::status::{Code, Status};

/// The sync that a request describes, with the application's options unless it has its own.
pub(super) fn asked_sync(call: &Call, spec: &ApplicationSpec) -> Result<SyncOperation, Status> {
    let options = call.request["syncOptions"].as_object().map(|_| call.request.items(&["syncOptions", "items"]));
    let options = options.map(|items| items.iter().filter_map(Value::as_str).map(String::from).collect());
    let mut sync = SyncOperation {
        prune: call.flag("prune"),
        dry_run: call.flag("dryRun"),
        sync_strategy: call.parse("strategy")?,
        resources: call.parse("resources")?,
        manifests: call.parse("manifests")?,
        sync_options: options.unwrap_or_else(|| spec.sync_options().to_vec()),
        ..SyncOperation::default()
    };
    let (count, asked) = (spec.sources().len(), Vec::from_iter(call.texts("revisions")));
    let mut positions: Vec<usize> = call.parse("sourcePositions")?;
    if positions.is_empty() && asked.len() == count {
        positions.extend(1..=count);
    }
    if positions.len() != asked.len() || positions.iter().any(|position| !(1..=count).contains(position)) {
        return Err(Status::invalid(format!("each of the revisions needs one of sourcePositions, from 1 to {count}")));
    }
    let mut revisions = vec![String::new(); count];
    positions.iter().zip(asked).for_each(|(position, revision)| revisions[position - 1] = revision.to_owned());
    match (call.text("revision"), &mut revisions[..]) {
        ("", _) => {}
        (revision, [only]) => *only = revision.to_owned(),
        _ => return Err(Status::invalid("with several sources, give revisions and sourcePositions, not revision")),
    }
    pin(&mut sync, spec, revisions);
    Ok(sync)
}

pub(super) fn pin(sync: &mut SyncOperation, spec: &ApplicationSpec, revisions: Vec<String>) {
    if spec.has_multiple_sources() {
        sync.revisions = revisions;
    } else {
        sync.revision = revisions.concat();
    }
}

/// The sync that returns to the history entry `id`.
pub(super) fn asked_rollback(call: &Call, stored: &Stored, id: i64) -> Result<SyncOperation, Status> {
    let entry = status_of(stored).history.into_iter().find(|entry| entry.id == id);
    let entry = entry.ok_or_else(|| {
        Status::invalid(format!("application {} does not have deployment with id {id}", stored.name()))
    })?;
    if entry.sources().is_empty() {
        return Err(unplannable(format!("history entry {id} names no source: sync to its revision instead")));
    }
    Ok(SyncOperation {
        prune: call.flag("prune"),
        dry_run: call.flag("dryRun"),
        sync_options: spec_of(stored)?.sync_options().to_vec(),
        sync_strategy: Some(SyncStrategy { apply: Some(StrategyOptions::default()), hook: None }),
        revision: entry.revision,
        revisions: entry.revisions,
        source: entry.source.filter(|_| entry.sources.is_empty()),
        sources: entry.sources,
        ..SyncOperation::default()
    })
}

pub(super) const NO_ROLLBACK: &str = "rollback cannot be initiated when auto-sync is enabled";

pub(super) async fn sync(call: Call) -> Answer {
    let call = &call;
    let stored = rewrite(call, "sync", |stored| async move {
        let spec = spec_of(&stored)?;
        let mut sync = asked_sync(call, &spec)?;
        let view = admit(call, &stored, &spec).await?;
        let options = SyncOptions::parse(sync.sync_options.iter().map(String::as_str));
        if options.replace == Some(true) && !call.engine().parameters().replace_allowed {
            return Err(unplannable("a sync with Replace=true is forbidden by server.sync.replace.allowed".into()));
        }
        let automated = spec.automated().is_some() && !sync.dry_run;
        let may_override = || call.require(RESOURCE, "override", &rbac_name(call, &stored));
        if sync.manifests.is_empty() {
            let resolve = async |sync| view.resolve(sync).await.map(|(_, found)| found).map_err(unplannable);
            let found = resolve(&sync).await?;
            let guarded = view.policy().settings.revisions_need_override;
            let is_chosen = sync.revisions().iter().any(|revision| !revision.is_empty());
            if is_chosen && (automated || guarded) && found != resolve(&SyncOperation::default()).await? {
                guarded.then(may_override).transpose()?;
                if automated {
                    let targets =
                        Vec::from_iter(spec.sources().iter().map(|it| it.target_revision.as_str())).join(", ");
                    let asked = sync.revisions().join(", ");
                    return Err(unplannable(format!("Cannot sync to {asked}: auto-sync currently set to {targets}")));
                }
            }
            pin(&mut sync, &spec, found);
        } else {
            may_override()?;
            if automated {
                return Err(unplannable(
                    "cannot use local sync when Automatic Sync Policy is enabled unless for dry run".into(),
                ));
            }
        }
        let retry = call.parse::<Option<_>>("retryStrategy")?.or(spec.sync_policy.and_then(|policy| policy.retry));
        let operation = Operation { retry: retry.unwrap_or_default(), info: call.parse("infos")?, ..by(call, sync) };
        Ok(starting(&stored, &operation))
    });
    Ok(stored.await?.object().into())
}

pub(super) async fn rollback(call: Call) -> Answer {
    let (call, id) = (&call, call.parse("id")?);
    let stored = rewrite(call, "sync", |stored| async move {
        let spec = spec_of(&stored)?;
        if spec.automated().is_some() {
            return Err(unplannable(NO_ROLLBACK.into()));
        }
        let sync = asked_rollback(call, &stored, id)?;
        admit(call, &stored, &spec).await?;
        Ok(starting(&stored, &by(call, sync)))
    });
    Ok(stored.await?.object().into())
}

/// Refuses a sync that could not start now.
async fn admit(call: &Call, stored: &Stored, spec: &ApplicationSpec) -> Result<View, Status> {
    let object = stored.object();
    if object["metadata"]["deletionTimestamp"].is_string() {
        return Err(unplannable("application is deleting".into()));
    }
    if object["operation"].is_object() || is_running(&object) {
        return Err(unplannable("another operation is already in progress".into()));
    }
    if !Windows::of(call, stored, spec)?.can_sync {
        return Err(Code::PermissionDenied.because("cannot sync: blocked by sync window"));
    }
    call.view(stored).await
}

fn is_running(object: &Value) -> bool {
    let phase = tiphys_spec::parse::<Option<OperationPhase>>(object.at(&["status", "operationState", "phase"]));
    phase.ok().flatten().is_some_and(|phase| !phase.is_finished())
}

fn by(call: &Call, sync: SyncOperation) -> Operation {
    let initiated_by = Initiator { username: call.caller.name().to_owned(), automated: false };
    Operation { sync: Some(sync), initiated_by, ..Operation::default() }
}

/// The last operation's state goes at once, or a script that polls would take it for this one's.
fn starting(stored: &Stored, operation: &Operation) -> Vec<Value> {
    let had_one = stored.object().at(&["status", "operationState"]).is_object();
    [put("/operation", json!(operation))].into_iter().chain(had_one.then(|| remove("/status/operationState"))).collect()
}

pub(super) async fn terminate(call: Call) -> Answer {
    let stored = rewrite(&call, "sync", |stored| async move {
        match stored.object() {
            object if is_running(&object) => {
                Ok(vec![put("/status/operationState/phase", json!(OperationPhase::Terminating))])
            }
            // No controller has taken it up.
            object if object["operation"].is_object() => Ok(vec![remove("/operation")]),
            _ => Err(Status::invalid("Unable to terminate operation. No operation is in progress")),
        }
    });
    events::record(&call, &stored.await?.object(), "ResourceUpdated", "terminated running operation");
    Ok(json!({}).into())
}

/// The windows that cover an application.
struct Windows {
    assigned: Vec<SyncWindow>,
    can_sync: bool,
}

impl Windows {
    fn of(call: &Call, stored: &Stored, spec: &ApplicationSpec) -> Result<Self, Status> {
        let config = call.engine().config();
        let project = config.project(stored.project()).map_err(unplannable)?;
        let destination = config.cluster(&spec.destination).map_or(spec.destination.clone(), |cluster| Destination {
            server: cluster.server.clone(),
            name: cluster.name.clone(),
            ..spec.destination.clone()
        });
        let verdict = project.window_verdict(stored.name(), &destination, true, Timestamp::now());
        let verdict = verdict.map_err(|error| unplannable(format!("project {}: {error}", stored.project())))?;
        let assigned = project.sync_windows.iter().filter(|window| window.covers(stored.name(), &destination));
        Ok(Self { assigned: assigned.cloned().collect(), can_sync: verdict == WindowVerdict::Open })
    }
}

pub(super) async fn windows(call: Call) -> Answer {
    let stored = call.application("get")?;
    let Windows { assigned, can_sync } = Windows::of(&call, &stored, &spec_of(&stored)?)?;
    let shown = |it: &SyncWindow| json!({"kind": it.kind, "schedule": it.schedule, "duration": it.duration, "manualSync": it.manual_sync});
    let active: Value =
        assigned.iter().filter(|it| it.is_active(Timestamp::now()).is_ok_and(|is| is)).map(shown).collect();
    let assigned: Value = assigned.iter().map(shown).collect();
    Ok(json!({"activeWindows": active, "assignedWindows": assigned, "canSync": can_sync}).into())
}
