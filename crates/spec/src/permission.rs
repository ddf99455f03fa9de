//! What a project permits, rule by rule.

use tiphys_object::{GroupKind, Name, ObjectKey};

use crate::{KindPattern, OrphanPattern, OrphanedResources, ProjectSpec, ResourcePattern, glob, normalize_repo_url};

/// Why a project forbids an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Refusal {
    /// A resource list forbids it.
    #[error("resource {}:{} is not permitted in the project; see its {list}", kind.group, kind.kind)]
    Resource {
        /// The object's kind.
        kind: GroupKind,
        /// The field of the project that decides.
        list: &'static str,
    },
    /// Its namespace is no destination.
    #[error("namespace {0} is not permitted in the project; see its destinations")]
    Namespace(Name),
}

/// What one pattern says about one value. `!p` vetoes what `p` matches and admits everything else.
#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Silent,
    Admit,
    Veto,
}

fn answer(pattern: &str, matches: impl Fn(&str) -> bool) -> Answer {
    match pattern.strip_prefix('!') {
        Some(negated) if matches(negated) => Answer::Veto,
        None if !matches(pattern) => Answer::Silent,
        _ => Answer::Admit,
    }
}

fn admitted(answers: impl Iterator<Item = Answer>) -> bool {
    let mut admitted = false;
    for answer in answers {
        match answer {
            Answer::Veto => return false,
            Answer::Admit => admitted = true,
            Answer::Silent => {}
        }
    }
    admitted
}

impl ProjectSpec {
    /// Whether `sourceRepos` admits the repository.
    pub fn permits_source(&self, repo_url: &str) -> bool {
        let url = normalize_repo_url(repo_url);
        // With a dot segment, the address that is matched is not the one that is fetched.
        let plain = url.split('/').all(|segment| !matches!(segment.replace("%2e", ".").as_str(), "." | ".."));
        if !plain && self.source_repos.iter().any(|pattern| pattern != "*") {
            return false;
        }
        let matches = |pattern: &str| glob::matches_path(&normalize_repo_url(pattern), &url);
        admitted(self.source_repos.iter().map(|pattern| answer(pattern.trim(), matches)))
    }

    /// Whether `destinations` admits a namespace of the cluster with this address and name. Give both where known.
    pub fn permits_destination(&self, server: &str, name: &str, namespace: &str) -> bool {
        let ask = |pattern: &str, value: &str| answer(pattern, |pattern| glob::matches(pattern, value));
        let ask_cluster = |pattern, value: &str| if value.is_empty() { Answer::Silent } else { ask(pattern, value) };
        admitted(self.destinations.iter().map(|entry| {
            match (ask_cluster(&entry.name, name), ask_cluster(&entry.server, server), ask(&entry.namespace, namespace))
            {
                (Answer::Admit, _, verdict) | (_, Answer::Admit, verdict @ (Answer::Admit | Answer::Veto)) => verdict,
                // As in Argo CD, a cluster that is forbidden by name is forbidden in every namespace.
                (Answer::Veto, _, _) | (_, Answer::Veto, Answer::Admit) => Answer::Veto,
                _ => Answer::Silent,
            }
        }))
    }

    /// Whether the object `key` may be deployed to the cluster. A key without a namespace is cluster-scoped.
    pub fn permits_resource(&self, key: &ObjectKey, server: &str, cluster_name: &str) -> Result<(), Refusal> {
        if let Some(list) = self.forbidding_list(key) {
            return Err(Refusal::Resource { kind: key.kind.clone(), list });
        }
        if key.namespace.is_empty() || self.permits_destination(server, cluster_name, &key.namespace) {
            Ok(())
        } else {
            Err(Refusal::Namespace(key.namespace.clone()))
        }
    }

    fn forbidding_list(&self, key: &ObjectKey) -> Option<&'static str> {
        let has_object = |list: &[ResourcePattern]| {
            list.iter().any(|it| glob::matches_kind(&it.group, &it.kind, &key.kind) && empty_or(&it.name, &key.name))
        };
        let has_kind = |list: &[KindPattern]| list.iter().any(|it| glob::matches_kind(&it.group, &it.kind, &key.kind));
        if key.namespace.is_empty() {
            if has_object(&self.cluster_resource_blacklist) {
                return Some("clusterResourceBlacklist");
            }
            (!has_object(&self.cluster_resource_whitelist)).then_some("clusterResourceWhitelist")
        } else {
            if has_kind(&self.namespace_resource_blacklist) {
                return Some("namespaceResourceBlacklist");
            }
            (!has_kind(self.namespace_resource_whitelist.as_ref()?)).then_some("namespaceResourceWhitelist")
        }
    }

    /// How orphans are reported, if they are looked for.
    pub fn orphans(&self) -> Option<&OrphanedResources> {
        self.orphaned_resources.as_ref()
    }

    /// Whether the object `key` is never reported as an orphan: Kubernetes makes it by itself, or `ignore` lists it.
    pub fn is_orphan_exempt(&self, key: &ObjectKey) -> bool {
        let built_in = matches!(
            (key.kind.pair(), key.namespace.as_str(), key.name.as_str()),
            (("", "ServiceAccount"), _, "default")
                | (("", "ConfigMap"), _, "kube-root-ca.crt")
                | (("", "Service"), "default", "kubernetes")
        );
        let mut ignored = self.orphans().into_iter().flat_map(|orphans| &orphans.ignore);
        built_in
            || ignored.any(|OrphanPattern { group, kind, name }| {
                glob::matches(group, &key.kind.group) && empty_or(kind, &key.kind.kind) && empty_or(name, &key.name)
            })
    }
}

fn empty_or(pattern: &str, text: &str) -> bool {
    pattern.is_empty() || glob::matches(pattern, text)
}
