//! Which applications a list or a watch is limited to. Only one with several sources is ever unpacked for that.

use tiphys_engine::Stored;
use tiphys_spec::{LabelSelector, normalize_repo_url, without_login};

use super::access::may_see;
use super::parts::{Summary, spec_of};
use crate::call::Call;
use crate::status::Status;

pub(super) struct Filter {
    name: String,
    namespace: String,
    projects: Vec<String>,
    selector: Option<LabelSelector>,
    /// As [`repo_key`] gives it.
    repo: String,
}

impl Filter {
    pub fn of(call: &Call) -> Result<Self, Status> {
        let selector = (!call.text("selector").is_empty()).then_some(call.checked_selector()?);
        Ok(Self {
            name: call.text("name").into(),
            namespace: call.text("appNamespace").into(),
            projects: call.named().projects.into_iter().map(String::from).collect(),
            selector,
            repo: repo_key(call.text("repo")),
        })
    }

    /// A name stands for one application, which is in the controller's namespace unless another is given.
    pub fn of_watch(call: &Call) -> Result<Self, Status> {
        let mut filter = Self::of(call)?;
        if !filter.name.is_empty() {
            filter.namespace = call.named().namespace.into();
        }
        Ok(filter)
    }

    pub fn admits(&self, stored: &Stored) -> bool {
        let is = |wanted: &str, actual: &str| wanted.is_empty() || wanted == actual;
        let uses_repo = || match Summary::of(stored) {
            Summary { sources: ..=1, repo_url, .. } => repo_key(&repo_url) == self.repo,
            _ => spec_of(stored).is_ok_and(|spec| spec.sources().iter().any(|it| repo_key(&it.repo_url) == self.repo)),
        };
        is(&self.name, stored.name())
            && is(&self.namespace, stored.namespace())
            && (self.projects.is_empty() || self.projects.iter().any(|project| project == stored.project()))
            && self.selector.as_ref().is_none_or(|selector| selector.matches(&Summary::of(stored).labels))
            && (self.repo.is_empty() || uses_repo())
    }

    /// The applications that it admits and that the caller may see, by name.
    pub fn visible(&self, call: &Call) -> Vec<Stored> {
        let rights = call.api.login.rights(&call.caller);
        let mut found = match self.name.is_empty() || self.namespace.is_empty() {
            true => call.engine().applications(),
            false => Vec::from_iter(call.engine().application(&self.namespace, &self.name)),
        };
        found.retain(|stored| self.admits(stored) && may_see(call, &rights, stored));
        found.sort_unstable_by(|a, b| (a.name(), a.namespace()).cmp(&(b.name(), b.namespace())));
        found
    }
}

fn repo_key(url: &str) -> String {
    normalize_repo_url(&without_login(url))
}
