//! The names that a subscription can use.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tiphys_notify::Catalog;

use super::applications::access::uses_applications;
use crate::call::{Answer, Call, Handlers, handlers};

pub(super) const HANDLERS: Handlers = handlers!("notification.NotificationService":
    ListTriggers => |call| list(call, Catalog::trigger_names),
    ListServices => |call| list(call, Catalog::service_names),
    ListTemplates => |call| list(call, Catalog::template_names),
);

/// They are of use to whoever may see an application or make one. Anybody else gets none.
async fn list(call: Call, names: fn(&Catalog) -> BTreeSet<&str>) -> Answer {
    let (is_user, catalog) = (uses_applications(&call), call.engine().notification_catalog());
    let items = names(&catalog).into_iter().filter(|_| is_user).map(|name| json!({"name": name}));
    Ok(json!({"items": Value::from_iter(items)}).into())
}
