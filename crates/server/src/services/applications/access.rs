//! The one way from a request to an Application, through the caller's rights.

use tiphys_cluster::Collection;
use tiphys_engine::{Stored, View};
use tiphys_object::Fields;
use tiphys_spec::names;

use crate::call::Call;
use crate::login::Rights;
use crate::status::{Code, Status};

pub(crate) const RESOURCE: &str = "applications";

/// What a policy calls the application.
pub(crate) fn rbac_name(call: &Call, stored: &Stored) -> String {
    call.rbac_object(stored.project(), stored.namespace(), stored.name())
}

/// Whether the caller may see an application, or see or make those of some project.
pub(crate) fn uses_applications(call: &Call) -> bool {
    let (engine, rights) = (call.engine(), call.api.login.rights(&call.caller));
    let config = engine.config();
    let may = |project, action| rights.allows(RESOURCE, action, &format!("{project}/*"));
    config.projects.keys().any(|project| may(project, "get") || may(project, "create"))
        || engine.applications().iter().any(|stored| may_see(call, &rights, stored))
}

pub(crate) fn may_see(call: &Call, rights: &Rights, stored: &Stored) -> bool {
    rights.allows(RESOURCE, "get", &rbac_name(call, stored))
}

pub(crate) fn collection(namespace: &str) -> Collection {
    Collection::new(names::API_VERSION, "applications", namespace)
}

/// A name that cannot exist must not become another request, such as a list.
pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
}

/// The application that a request is about.
pub(crate) struct Named<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// The projects that it is said to be in.
    pub projects: Vec<&'a str>,
}

impl Call {
    /// The request's application as it is in memory, if the caller may do `action` with it.
    pub fn application(&self, action: &str) -> Result<Stored, Status> {
        let named = self.named();
        self.judge(&named, self.engine().application(named.namespace, named.name), action)
    }

    /// The same, as the API server has it now.
    pub(super) async fn fresh_application(&self, action: &str) -> Result<Stored, Status> {
        let named = self.named();
        let engine = self.engine();
        let found = match engine.serves_namespace(named.namespace) && is_name(named.namespace) && is_name(named.name) {
            true => engine.client().get(&collection(named.namespace), named.name).await?,
            false => None,
        };
        let Some(object) = found else { return self.judge(&named, None, action) };
        self.judge(&named, Some(engine.draft(object.clone())), action)?;
        Ok(engine.learn(object).await)
    }

    /// A look at an application that the caller has been allowed.
    pub async fn view(&self, stored: &Stored) -> Result<View, Status> {
        self.engine().view(stored).await.map_err(unplannable)
    }

    pub fn named(&self) -> Named<'_> {
        let sent = self.request.at(&["application", "metadata"]);
        let names = ["applicationName", "appName", "name"].map(|field| self.text(field));
        let namespaces = [self.text("appNamespace"), sent.text(&["namespace"]), self.engine().namespace()];
        let projects =
            ["project", "projects"].into_iter().flat_map(|field| self.texts(field).chain([self.text(field)]));
        Named {
            namespace: namespaces.into_iter().find(|it| !it.is_empty()).unwrap_or_default(),
            name: names.into_iter().find(|it| !it.is_empty()).unwrap_or(sent.text(&["name"])),
            projects: projects.filter(|project| !project.is_empty()).collect(),
        }
    }

    /// Only a caller who names a project, and would be allowed there, learns that an application does not exist.
    fn judge(&self, named: &Named, found: Option<Stored>, action: &str) -> Result<Stored, Status> {
        let Named { namespace, name, projects } = named;
        if let Some(stored) = found.filter(|it| projects.is_empty() || projects.contains(&it.project())) {
            return self.require(RESOURCE, action, &rbac_name(self, &stored)).map(|()| stored);
        }
        let is_allowed_in = |project: &&str| self.allows(RESOURCE, action, &self.rbac_object(project, namespace, name));
        Err(match !projects.is_empty() && projects.iter().all(is_allowed_in) {
            true => Code::NotFound.because(format!("applications.argoproj.io {name:?} not found")),
            false => Status::denied(),
        })
    }
}

/// The application's spec, cluster or sources stand in the way.
pub(super) fn unplannable(why: String) -> Status {
    Code::FailedPrecondition.because(why)
}
