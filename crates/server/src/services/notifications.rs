//! The names that a subscription can use.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tiphys_notify::Catalog;

use super::applications::access::may_see;
use crate::call::{Answer, Call, Handlers, handlers};

pub(super) const HANDLERS: Handlers = handlers!("notification.NotificationService":
    ListTriggers => |call| list(call, Catalog::trigger_names),
    ListServices => |call| list(call, Catalog::service_names),
    ListTemplates => |call| list(call, Catalog::template_names),
);

/// They are of use to whoever may see an application or make one. Anybody else gets none.
async fn list(call: Call, names: fn(&Catalog) -> BTreeSet<&str>) -> Answer {
    let (engine, rights) = (call.engine(), call.api.login.rights(&call.caller));
    let may_create = |project| rights.allows("applications", "create", &format!("{project}/*"));
    let may_see_all = |project| rights.allows("applications", "get", &format!("{project}/*"));
    let is_user = engine.config().projects.keys().any(|project| may_create(project) || may_see_all(project))
        || engine.applications().iter().any(|stored| may_see(&call, &rights, stored));
    let catalog = engine.notification_catalog();
    let items = names(&catalog).into_iter().filter(|_| is_user).map(|name| json!({"name": name}));
    Ok(json!({"items": Value::from_iter(items)}).into())
}
