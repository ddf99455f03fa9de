//! Lists a resource's actions and carries them out. No script sees a Secret's values.

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_cluster::{ApiError, Client, Collection, PatchKind, Refusal};
use tiphys_engine::{View, merge_patch_between};
use tiphys_health::actions::{self, ActionError, Offer, Outcome, Parameters};
use tiphys_object::{Fields, GroupKind, ObjectKey, split_api_version};
use tiphys_spec::ActionScripts;

use super::events;
use super::resources::{Resource, permit, refusal, writer};
use super::shapes::without_zeros;
use crate::call::{Answer, Call, Handlers, handlers};
use crate::status::{Code, Conflicts, Status};

pub(super) const HANDLERS: Handlers = handlers!("application.ApplicationService":
    ListResourceActions => list,
    RunResourceAction => run,
    RunResourceActionV2 => run,
);

/// Works on the object and the user's scripts for it, away from the threads that serve requests.
async fn evaluate<T: Send + 'static>(
    call: &Call,
    object: Value,
    work: impl FnOnce(&Value, Option<&ActionScripts>) -> Result<T, ActionError> + Send + 'static,
) -> Result<T, Status> {
    let settings = call.engine().config().settings.clone();
    let done = tokio::task::spawn_blocking(move || work(&object, settings.action_scripts.get(&GroupKind::of(&object))));
    done.await.map_err(|error| Code::Internal.because(error))?.map_err(Status::invalid)
}

async fn list(call: Call) -> Answer {
    let object = Resource::find_or_self(&call, &call.application("get")?).await?.read().await?;
    let shown = |Offer { name, display_name, icon_class, disabled, parameters }| {
        let params: Value = parameters.iter().map(|name| json!({"name": name})).collect();
        without_zeros(json!({
            "name": name, "displayName": display_name, "iconClass": icon_class, "disabled": disabled, "params": params,
        }))
    };
    let offers = evaluate(&call, object, actions::offers).await?;
    Ok(json!({"actions": offers.into_iter().map(shown).collect::<Value>()}).into())
}

async fn run(call: Call) -> Answer {
    let action = call.text("action");
    let stored = call.application(&format!("action/{}/{}/{action}", call.text("group"), call.text("kind")))?;
    let resource = Resource::find_or_self(&call, &stored).await?;
    let given = call.request.items(&["resourceActionParameters"]).iter();
    let parameters: Parameters = given.map(|it| (it.text(&["name"]).into(), it.text(&["value"]).into())).collect();
    // An object that its controller changes meanwhile is read again, and the action run again.
    let mut conflicts = Conflicts::over(&resource.key);
    loop {
        let (before, name, parameters) = (resource.read().await?, action.to_owned(), parameters.clone());
        let Outcome { object, created } = evaluate(&call, before.clone(), move |object, scripts| {
            actions::run(object, scripts, &name, &parameters, Timestamp::now())
        })
        .await?;
        let patch = merge_patch_between(&before, &object);
        patch.iter().chain(&created).try_for_each(|written| resource.refuse_masks(written))?;
        let mut creations = Vec::new();
        for object in created {
            let creation = Creation::new(&call.view(&stored).await?, &resource.key, object)?;
            creation.send(true).await?;
            creations.push(creation);
        }
        if let Some(patch) = patch {
            match write(&resource.writer()?, &resource, &before["metadata"], patch).await {
                written if conflicts.met(&written)? => continue,
                written => written.map_err(|error| refusal(&resource.key, error))?,
            }
        }
        for creation in creations {
            creation.send(false).await?;
        }
        let message = format!("ran action {action} on resource {}", resource.key);
        events::record(&call, &stored.object(), "ResourceActionRan", &message);
        return Ok(json!({}).into());
    }
}

/// Applies a merge patch unless the object has changed since `metadata` was read. A conflict means that nothing was
/// written.
async fn write(client: &Client, resource: &Resource, metadata: &Value, mut patch: Value) -> Result<(), ApiError> {
    let (Resource { collection, key, .. }, version) = (resource, &metadata["resourceVersion"]);
    let mut guard = ("resourceVersion", version);
    if let Some(status) = patch.pull(&["status"]) {
        let own = json!({"metadata": {"resourceVersion": version}, "status": status});
        match client.patch_by_hand(&collection.clone().status(), &key.name, PatchKind::Merge, &own).await {
            Ok(_) if patch == json!({}) => return Ok(()),
            // Its controller answers the new status at once, and the rest must not be lost to that.
            Ok(_) => guard = ("uid", &metadata["uid"]),
            Err(error) if error.refusal == Refusal::NotFound => patch["status"] = status,
            Err(error) => return Err(error),
        }
    }
    patch.put(&["metadata", guard.0], guard.1.clone());
    client.patch_by_hand(collection, &key.name, PatchKind::Merge, &patch).await.map(drop)
}

/// A new object that the project permits.
struct Creation {
    client: Client,
    collection: Collection,
    object: Value,
}

impl Creation {
    fn new(view: &View, source: &ObjectKey, mut object: Value) -> Result<Self, Status> {
        let named = ObjectKey::of(&object);
        // The kind decides the scope, so that a namespace cannot get a cluster's object past the project.
        let namespace = match view.cluster().discovery().is_namespaced(&named.kind) {
            Some(true) if named.namespace.is_empty() && source.namespace.is_empty() => {
                return Err(Status::invalid(format!("the action creates {named} without a namespace")));
            }
            Some(true) if named.namespace.is_empty() => source.namespace.clone(),
            Some(false) => Default::default(),
            _ => named.namespace.clone(),
        };
        object.put(&["metadata", "namespace"], namespace.as_str().into());
        let key = ObjectKey { namespace, ..named };
        let collection = view.cluster().collection(&key, split_api_version(object.text(&["apiVersion"])).1)?;
        permit(view, &key)?;
        Ok(Self { client: writer(view)?, collection, object })
    }

    async fn send(&self, dry_run: bool) -> Result<(), Status> {
        let sent = self.client.create_by_hand(&self.collection, &self.object, dry_run).await;
        sent.map(drop).map_err(|error| refusal(&ObjectKey::of(&self.object), error))
    }
}
