//! One resource of an application: finding it, reading it, patching it and deleting it.

use serde_json::{Value, json};
use tiphys_cluster::{ApiError, Client, Collection, PatchKind};
use tiphys_engine::{Stored, View};
use tiphys_object::{Fields, MASK, Name, ObjectKey, mask, yaml};
use tiphys_spec::names;

use super::events;
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Status};

pub(super) const HANDLERS: Handlers = handlers!("application.ApplicationService":
    GetResource => get,
    PatchResource => patch,
    DeleteResource => delete,
);

/// An object that the caller may reach through an application.
pub(super) struct Resource {
    pub key: ObjectKey,
    pub collection: Collection,
    uid: Name,
    reader: Client,
    /// Absent if the object is the application itself.
    view: Option<View>,
}

fn named(call: &Call) -> ObjectKey {
    ObjectKey::new(call.text("group"), call.text("kind"), call.text("namespace"), call.text("resourceName"))
}

pub(super) fn not_part_of(what: impl std::fmt::Display, stored: &Stored) -> Status {
    Status::invalid(format!("{what} not found as part of application {}", stored.name()))
}

/// Refuses what the application's project or cluster does not admit.
pub(super) fn permit(view: &View, key: &ObjectKey) -> Result<(), Status> {
    let policy = view.policy();
    policy.permit(key).and_then(|()| policy.cluster.check_scope(key)).map_err(|why| Code::PermissionDenied.because(why))
}

/// The connection under the project's account, where impersonation is on.
pub(super) fn writer(view: &View) -> Result<Client, Status> {
    let user = view.policy().user.clone().transpose().map_err(|why| Code::FailedPrecondition.because(why))?;
    Ok(view.cluster().users_client().acting_as(user.as_deref()))
}

/// Why a write to `key` failed. The API server may quote a whole object, with values that we have never seen.
pub(super) fn refusal(key: &ObjectKey, mut error: ApiError) -> Status {
    if key.kind.is_secret() {
        error.message = format!("the cluster refused to write {key}; its reason is withheld, as it may quote values");
    }
    error.into()
}

impl Resource {
    /// The node of the application's tree, or the orphan, that the request names.
    pub async fn find(call: &Call, stored: &Stored) -> Result<Self, Status> {
        let (key, mut view) = (named(call), call.view(stored).await?);
        let live = view.tree().await.find(&key).cloned().ok_or_else(|| not_part_of(&key, stored))?;
        permit(&view, &key)?;
        let version = Some(call.text("version")).filter(|it| !it.is_empty()).unwrap_or(&live.version);
        let (collection, reader) = (view.cluster().collection(&key, version)?, view.cluster().users_client().clone());
        Ok(Self { key, collection, uid: live.uid.clone(), reader, view: Some(view) })
    }

    /// The same, or the application itself, which has actions and links too.
    pub async fn find_or_self(call: &Call, stored: &Stored) -> Result<Self, Status> {
        let (asked, key) =
            (named(call), ObjectKey::new(names::GROUP, "Application", stored.namespace(), stored.name()));
        if (&asked.kind, &asked.name) != (&key.kind, &key.name)
            || !["", stored.namespace()].contains(&&*asked.namespace)
        {
            return Self::find(call, stored).await;
        }
        let collection = super::applications::access::collection(stored.namespace());
        Ok(Self { key, collection, uid: stored.uid().into(), reader: call.engine().client().clone(), view: None })
    }

    /// The object as it is now, with a Secret's values masked.
    pub async fn read(&self) -> Result<Value, Status> {
        let object = self.reader.get(&self.collection, &self.key.name).await?;
        Ok(self.masked(object.ok_or_else(|| Code::NotFound.because(format!("{} no longer exists", self.key)))?))
    }

    fn masked(&self, mut object: Value) -> Value {
        mask(&mut [&mut object], self.view.as_ref().map_or(&[], |view| &view.policy().settings.sensitive_annotations));
        object
    }

    pub fn writer(&self) -> Result<Client, Status> {
        self.view.as_ref().map_or_else(|| Ok(self.reader.clone()), writer)
    }

    /// Refuses to store anywhere what only stands for one of this Secret's values.
    pub fn refuse_masks(&self, written: &Value) -> Result<(), Status> {
        match self.key.kind.is_secret() && written.to_string().contains(MASK) {
            true => Err(Status::invalid(format!("{MASK} stands for a hidden value: leave that field out, or set it"))),
            false => Ok(()),
        }
    }
}

fn manifest(object: &Value) -> Answer {
    Ok(json!({"manifest": object.to_string()}).into())
}

async fn get(call: Call) -> Answer {
    manifest(&Resource::find(&call, &call.application("get")?).await?.read().await?)
}

/// The application, if the caller may do `verb` to this one resource of it.
fn application_for(call: &Call, verb: &str) -> Result<Stored, Status> {
    let ObjectKey { kind, namespace, name } = named(call);
    match call.application(&format!("{verb}/{}/{}/{namespace}/{name}", kind.group, kind.kind)) {
        Err(_) if call.engine().config().settings.inspection.inherits_rights => call.application(verb),
        judged => judged,
    }
}

async fn patch(call: Call) -> Answer {
    let stored = application_for(&call, "update")?;
    let types = PatchKind::ALL.map(PatchKind::content_type);
    let kind = PatchKind::ALL.into_iter().find(|kind| kind.content_type() == call.text("patchType"));
    let kind = kind.ok_or_else(|| Status::invalid(format!("patchType must be one of {}", types.join(", "))))?;
    let patch = yaml::parse_one(call.text("patch")).map_err(|error| Status::invalid(format!("patch: {error}")))?;
    if !(if kind == PatchKind::Json { patch.is_array() } else { patch.is_object() }) {
        return Err(Status::invalid("patch must be a list of operations for a JSON patch, and a map for the others"));
    }
    let resource = Resource::find(&call, &stored).await?;
    let key = &resource.key;
    resource.refuse_masks(&patch)?;
    // The other operations read: they could copy a value into the open, or confirm a guess.
    let only_writes = |step: &Value| ["add", "replace", "remove"].contains(&step.text(&["op"]));
    if key.kind.is_secret() && !patch.items(&[]).iter().all(only_writes) {
        return Err(Status::invalid("a JSON patch of a Secret may only add, replace and remove"));
    }
    let patched = resource.writer()?.patch_by_hand(&resource.collection, &key.name, kind, &patch).await;
    let patched = patched.map_err(|error| refusal(key, error))?;
    events::record(&call, &stored.object(), "ResourceUpdated", &format!("patched resource {key}"));
    manifest(&resource.masked(patched))
}

async fn delete(call: Call) -> Answer {
    let stored = application_for(&call, "delete")?;
    let resource = Resource::find(&call, &stored).await?;
    let options = match (call.flag("orphan"), call.flag("force")) {
        (true, _) => json!({"propagationPolicy": "Orphan"}),
        (false, true) => json!({"propagationPolicy": "Background", "gracePeriodSeconds": 0}),
        (false, false) => json!({"propagationPolicy": "Foreground"}),
    };
    let Resource { key, collection, uid, .. } = &resource;
    resource
        .writer()?
        .delete_by_hand(collection, &key.name, uid, options)
        .await
        .map_err(|error| refusal(key, error))?;
    events::record(&call, &stored.object(), "ResourceDeleted", &format!("deleted resource {key}"));
    Ok(json!({}).into())
}
