//! Which generators a webhook is about.

use tiphys_spec::PullRequestGenerator;

use crate::Host;
use crate::target::Target;

/// A pull request was opened, changed or closed.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct PullRequestEvent {
    /// Who says so.
    pub host: Host,
    /// What a generator may call the repository, such as `owner/name` or an id. On Azure DevOps, `project/name`.
    pub names: Vec<String>,
}

impl PullRequestEvent {
    /// Whether `generator` lists this repository. Servers are not compared: one often has a public name and another
    /// in the cluster, and a needless listing does no harm.
    pub fn concerns(&self, generator: &PullRequestGenerator) -> bool {
        Target::of_pull_requests(generator).is_ok_and(|(host, target)| {
            let parts = target.names.iter().skip(usize::from(host == Host::AzureDevOps)).map(|(_, name)| *name);
            let name = parts.collect::<Vec<_>>().join("/").to_lowercase();
            host == self.host && self.names.iter().any(|known| known.to_lowercase() == name)
        })
    }
}
