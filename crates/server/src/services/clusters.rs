//! `cluster.ClusterService`: the Secrets of clusters, and what the controller knows of those.

mod rotate;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_cluster::Client;
use tiphys_engine::{ClusterState, Config, Engine};
use tiphys_object::Fields;
use tiphys_spec::{ClusterEntry, ClusterSpec, Destination, names, without_login};

use super::applications::parts::Summary;
use super::shapes::list_of;
use super::storage::{self, check_place, connection_state, require_same, scoped, was_read};
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("cluster.ClusterService":
    List => list,
    Get => get,
    Create => create,
    Update => update,
    Delete => delete,
    RotateAuth => rotate::rotate,
    InvalidateCache => invalidate,
);

const RESOURCE: &str = "clusters";

/// A cluster that applications can name.
#[derive(Clone)]
struct Known {
    entry: ClusterEntry,
    spec: Arc<ClusterSpec>,
    /// The controller's own needs no Secret.
    is_stored: bool,
}

impl Known {
    fn new(entry: ClusterEntry, is_stored: bool) -> Self {
        Self { spec: entry.spec(), entry, is_stored }
    }

    /// Of several Secrets for one address, the first counts.
    fn all(config: &Config) -> Vec<Self> {
        let stored = storage::secrets_of(config, ClusterEntry::CLUSTER).map(|it| Self::new(ClusterEntry(it), true));
        let mut taken = HashSet::new();
        taken.extend((!config.settings.in_cluster_enabled).then(|| names::IN_CLUSTER_SERVER.to_owned()));
        let all = stored.chain([Self::new(ClusterEntry::local(), false)]);
        all.filter(|known| taken.insert(known.spec.server.clone())).collect()
    }

    fn rbac_name(&self) -> String {
        scoped(&self.spec.project, &self.spec.server)
    }

    fn is_at(&self, server: &str) -> bool {
        let server = server.trim().trim_end_matches('/');
        self.spec.server == server || without_login(&self.spec.server) == server
    }

    fn record(&self) -> Option<&tiphys_spec::SecretRecord> {
        self.is_stored.then_some(&self.entry.0)
    }

    fn shown(&self, engine: &Engine, applications: Option<&usize>) -> Value {
        let ClusterState { mut attempt, version, api_versions, statistics } = engine.cluster_state(&self.spec);
        if let Some(Err(cause)) = attempt.as_mut().map(|attempt| &mut attempt.outcome) {
            *cause = cause.replace(&self.spec.server, &without_login(&self.spec.server));
        }
        let state = connection_state(attempt.as_ref(), "no application uses the cluster, so it is not connected");
        let cache = statistics.map_or(json!({}), |it| {
            let listed = Timestamp::from_second(Timestamp::now().as_second() - it.age.as_secs() as i64).ok();
            json!({"resourcesCount": it.objects, "apisCount": it.kinds, "lastCacheSyncTime": listed})
        });
        let mut shown = self.entry.shown();
        shown["info"] = json!({"connectionState": state, "serverVersion": version, "cacheInfo": cache,
            "applicationsCount": applications.unwrap_or(&0), "apiVersions": api_versions});
        (shown["connectionState"], shown["serverVersion"]) = (state, version.into());
        shown
    }

    fn answer(&self, engine: &Engine) -> Answer {
        Ok(self.shown(engine, application_counts(engine).get(&self.spec.server)).into())
    }
}

/// How many applications deploy to each cluster, by its address.
fn application_counts(engine: &Engine) -> HashMap<String, usize> {
    let (config, mut as_written, mut counts) = (engine.config(), HashMap::<_, usize>::new(), HashMap::new());
    for Summary { server, cluster, .. } in engine.applications().iter().map(Summary::of) {
        *as_written.entry((server, cluster)).or_default() += 1;
    }
    for ((server, name), count) in as_written {
        if let Ok(cluster) = config.cluster(&Destination { server, name, ..Destination::default() }) {
            *counts.entry(cluster.server.clone()).or_default() += count;
        }
    }
    counts
}

/// The address and the name that a request asks for. An `id` comes before the fields of `fallback`.
fn asked_for(call: &Call, fallback: &Value) -> (String, String) {
    let value = call.request.text(&["id", "value"]);
    match call.request.text(&["id", "type"]) {
        _ if value.is_empty() => (fallback.text(&["server"]).into(), fallback.text(&["name"]).into()),
        "name" => (String::new(), value.into()),
        "name_escaped" => {
            let name = percent_encoding::percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy().into_owned();
            (String::new(), name)
        }
        _ => (value.into(), String::new()),
    }
}

fn find(call: &Call, fallback: &Value, action: &str) -> Result<Known, Status> {
    let (server, name) = asked_for(call, fallback);
    let mut found = Known::all(&call.engine().config());
    found.retain(
        |known| if server.is_empty() { !name.is_empty() && known.spec.name == name } else { known.is_at(&server) },
    );
    found.retain(|known| call.allows(RESOURCE, action, &known.rbac_name()));
    if found.len() > 1 {
        return Err(Status::invalid("several clusters have this name; give the server instead"));
    }
    found.pop().ok_or_else(Status::denied)
}

async fn list(call: Call) -> Answer {
    let (engine, rights) = (call.engine(), call.api.login.rights(&call.caller));
    let (server, name) = asked_for(&call, &call.request);
    let mut all = Known::all(&engine.config());
    all.retain(|known| (server.is_empty() || known.is_at(&server)) && (name.is_empty() || known.spec.name == name));
    all.retain(|known| rights.allows(RESOURCE, "get", &known.rbac_name()));
    let counts = application_counts(engine);
    Ok(list_of(all.iter().map(|known| known.shown(engine, counts.get(&known.spec.server)))).into())
}

/// The clusters that belong to a project.
pub(super) fn of_project(engine: &Engine, project: &str) -> Vec<Value> {
    let all = Known::all(&engine.config());
    all.iter().filter(|known| known.spec.project == project).map(|known| known.shown(engine, None)).collect()
}

async fn get(call: Call) -> Answer {
    find(&call, &call.request, "get")?.answer(call.engine())
}

async fn create(call: Call) -> Answer {
    let (request, config) = (&call.request["cluster"], call.engine().config());
    let (server, project) = (request.text(&["server"]).trim(), request.text(&["project"]).trim());
    call.require(RESOURCE, "create", &scoped(project, server))?;
    check_place("server", server.trim_end_matches('/'), project)?;
    let before = Known::all(&config).into_iter().find(|known| known.is_at(server));
    if before.is_none() && server.trim_end_matches('/') == names::IN_CLUSTER_SERVER {
        return Err(Status::invalid("this is the controller's own cluster, and cluster.inClusterEnabled is false"));
    }
    // One that exists is judged where it is, since there is one cluster for each address.
    before.iter().try_for_each(|before| call.require(RESOURCE, "create", &before.rbac_name()))?;
    let mut entry = before.as_ref().map_or_else(|| ClusterEntry::new(server), |before| before.entry.clone());
    entry.edit(request, &ClusterEntry::FIELDS, was_read(request))?;
    let after = Known::new(entry, true);
    if let Some(before) = before.as_ref().filter(|before| before.is_stored && before.entry != after.entry) {
        require_same("cluster", &after.entry.0.differences(&before.entry.0), call.flag("upsert"))?;
        call.require(RESOURCE, "update", &before.rbac_name())?;
        call.require(RESOURCE, "update", &after.rbac_name())?;
    }
    store(&call, before.as_ref(), after, "create").await
}

async fn update(call: Call) -> Answer {
    let request = &call.request["cluster"];
    let before = find(&call, request, "update")?;
    let mut fields: Vec<_> = call.texts("updatedFields").flat_map(|fields| fields.split(',')).collect();
    if let Some(unknown) = fields.iter().find(|field| !ClusterEntry::FIELDS.contains(field)) {
        let known = ClusterEntry::FIELDS.join(", ");
        return Err(Status::invalid(format!("updatedFields has {unknown:?}, and takes only {known}")));
    }
    if fields.is_empty() {
        fields = ClusterEntry::FIELDS.into();
        if !request.text(&["server"]).is_empty() && !before.is_at(request.text(&["server"])) {
            return Err(Status::invalid("a cluster's server cannot change; add the other one, and remove this one"));
        }
    }
    let mut entry = before.entry.clone();
    entry.edit(request, &fields, true)?;
    let after = Known::new(entry, true);
    call.require(RESOURCE, "update", &after.rbac_name())?;
    check_place("server", &after.spec.server, &after.spec.project)?;
    store(&call, Some(&before), after, "update").await
}

async fn store(call: &Call, before: Option<&Known>, after: Known, action: &str) -> Answer {
    let (engine, spec) = (call.engine(), &after.spec);
    // The program runs as the controller, which reaches every project's clusters.
    if after.entry.runs_another_program(before.map(|it| &it.entry)) && !call.allows(RESOURCE, action, &spec.server) {
        return Err(Code::PermissionDenied.because(format!(
            "permission denied: execProviderConfig and awsAuthConfig need the right to {action} the cluster outside a project"
        )));
    }
    // A second cluster of one name would break, or take over, the applications that name the first.
    if !spec.name.is_empty() && before.is_none_or(|before| before.spec.name != spec.name) {
        let mut others = Known::all(&engine.config()).into_iter().filter(|other| other.spec.server != spec.server);
        if others.any(|other| other.spec.name == spec.name && !call.allows(RESOURCE, "update", &other.rbac_name())) {
            return Err(Code::AlreadyExists.because("another cluster has this name; choose a different one"));
        }
    }
    // Labels and the like can be changed while a cluster is down.
    let version = match action == "update" && before.is_some_and(|before| before.spec.has_login_of(spec)) {
        true => None,
        false => Some(check(engine, spec).await?.1),
    };
    storage::save(engine, before.and_then(Known::record), &after.entry.0).await?;
    version.into_iter().for_each(|version| engine.note_cluster(spec.clone(), version));
    after.answer(engine)
}

async fn check(engine: &Engine, spec: &Arc<ClusterSpec>) -> Result<(Client, String), Status> {
    let outcome = engine.check_cluster(spec).await;
    outcome.map_err(|cause| Code::FailedPrecondition.because(format!("cannot connect to the cluster: {cause}")))
}

async fn delete(call: Call) -> Answer {
    let known = find(&call, &call.request, "delete")?;
    let built_in = "the controller's own cluster has no Secret; set cluster.inClusterEnabled to false to stop using it";
    storage::remove(call.engine(), known.record().ok_or_else(|| Code::NotFound.because(built_in))?).await?;
    Ok(json!({}).into())
}

async fn invalidate(call: Call) -> Answer {
    let before = find(&call, &call.request, "update")?;
    let mut entry = before.entry.clone();
    entry.request_refresh(format!("{:.0}", Timestamp::now()));
    storage::save(call.engine(), before.record(), &entry.0).await?;
    Known::new(entry, true).answer(call.engine())
}
