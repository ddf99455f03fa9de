//! What a user declares in an Application.

use std::collections::BTreeMap;

use tiphys_object::ObjectKey;

use crate::record::records;
use crate::source::one_or_many;
use crate::{NameValue, Retry, Source, SourceHydrator, glob};

records! {
    /// What to deploy, where, and when.
    pub struct ApplicationSpec {
        /// The AppProject whose rules apply. Empty means `default`.
        pub project: String [required: true],
        /// Where the objects come from.
        pub source: Option<Source>,
        /// Several sources, whose objects are joined. When set, `source` is not used.
        pub sources: Vec<Source>,
        /// Renders a source into a Git branch, from which the application syncs.
        pub source_hydrator: Option<SourceHydrator>,
        /// Where the objects go.
        pub destination: Destination [required: true],
        /// When and how to sync.
        pub sync_policy: Option<SyncPolicy>,
        /// Fields that may differ from the source without being drift.
        pub ignore_differences: Vec<IgnoreDifferences>,
        /// Notes to display with the application.
        pub info: Vec<NameValue>,
        /// How many syncs the history keeps. The default is 10.
        pub revision_history_limit: Option<i64>,
    }

    /// A namespace in a cluster.
    pub struct Destination {
        /// The cluster's API address. Set this or `name`.
        pub server: String,
        /// The cluster's name.
        pub name: String,
        /// The namespace. In an application, that of the objects that name none.
        pub namespace: String,
    }

    /// When and how to sync.
    pub struct SyncPolicy {
        /// Syncs without being asked.
        pub automated: Option<Automated>,
        /// Options such as `CreateNamespace=true`.
        pub sync_options: Vec<String>,
        /// How a failed sync is tried again.
        pub retry: Option<Retry>,
        /// Metadata for the namespace that `CreateNamespace=true` makes.
        pub managed_namespace_metadata: Option<ManagedNamespaceMetadata>,
    }

    /// What an automated sync may do.
    pub struct Automated {
        /// Set to false to turn automated sync off.
        pub enabled: Option<bool>,
        /// Deletes objects that the source no longer has.
        pub prune: bool,
        /// Reverts changes made in the cluster.
        pub self_heal: bool,
        /// Prunes even when the source has no objects at all.
        pub allow_empty: bool,
    }

    /// Metadata for the destination namespace.
    pub struct ManagedNamespaceMetadata {
        /// Its labels.
        pub labels: BTreeMap<String, String>,
        /// Its annotations.
        pub annotations: BTreeMap<String, String>,
    }

    /// Fields to ignore in some of an application's objects.
    pub struct IgnoreDifferences {
        /// A glob on the API group. Empty means the core group.
        pub group: String,
        /// A glob on the kind.
        pub kind: String [required: true],
        /// The objects' name. Empty means any.
        pub name: String,
        /// Their namespace. Empty means any.
        pub namespace: String,
        /// Fields, as JSON pointers.
        pub json_pointers: Vec<String>,
        /// Fields, as jq paths.
        pub jq_path_expressions: Vec<String>,
        /// The fields that these field managers own.
        pub managed_fields_managers: Vec<String>,
    }

    /// Fields to ignore, named in three ways.
    pub struct IgnoreRule {
        /// Fields, as JSON pointers.
        pub json_pointers: Vec<String>,
        /// Fields, as jq paths.
        pub jq_path_expressions: Vec<String>,
        /// The fields that these field managers own.
        pub managed_fields_managers: Vec<String>,
    }
}

impl ApplicationSpec {
    /// The sources in use: `sources`, or else `source`. A hydrator is not considered.
    pub fn sources(&self) -> &[Source] {
        one_or_many(&self.source, &self.sources)
    }

    /// Whether `sources` is used, even with one entry. The status then has the plural fields.
    pub fn has_multiple_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    /// The project's name, never empty.
    pub fn project_name(&self) -> &str {
        if self.project.is_empty() { "default" } else { &self.project }
    }

    /// The rules of automated sync, if it is on.
    pub fn automated(&self) -> Option<&Automated> {
        self.sync_policy.as_ref()?.automated.as_ref().filter(|automated| automated.enabled != Some(false))
    }

    /// The sync options as written.
    pub fn sync_options(&self) -> &[String] {
        self.sync_policy.as_ref().map_or(&[], |policy| &policy.sync_options)
    }

    /// How a sync that nobody asked for by hand is retried.
    pub fn automated_retry(&self) -> Retry {
        let own = self.sync_policy.as_ref().and_then(|policy| policy.retry.clone());
        own.unwrap_or(Retry { limit: 5, ..Retry::default() })
    }

    /// How many entries the history keeps.
    pub fn history_limit(&self) -> usize {
        self.revision_history_limit.map_or(10, |limit| usize::try_from(limit).unwrap_or(0))
    }
}

impl IgnoreDifferences {
    /// Whether the entry covers the object `key`.
    pub fn matches(&self, key: &ObjectKey) -> bool {
        glob::matches_kind(&self.group, &self.kind, &key.kind)
            && (self.name.is_empty() || self.name == key.name)
            && (self.namespace.is_empty() || self.namespace == key.namespace)
    }

    /// The fields that it ignores.
    pub fn rule(&self) -> IgnoreRule {
        IgnoreRule {
            json_pointers: self.json_pointers.clone(),
            jq_path_expressions: self.jq_path_expressions.clone(),
            managed_fields_managers: self.managed_fields_managers.clone(),
        }
    }
}
