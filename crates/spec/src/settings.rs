//! `argocd-cm`.

mod customizations;
mod exclusions;
mod inspection;
mod login;
mod parameters;
mod reader;
mod tools;
mod unsupported;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tiphys_object::GroupKind;

use self::customizations::Customizations;
pub use self::customizations::{ActionDefinition, ActionScripts, HealthScript, HealthScripts, IgnoreRules, KnownTypes};
pub use self::exclusions::Exclusions;
pub use self::inspection::{DeepLink, Inspection};
pub use self::login::{AccountSettings, LoginParameters, LoginSettings};
pub use self::parameters::{Parameters, SelfHealBackoff};
pub use self::reader::Problem;
pub(crate) use self::reader::parse_flag;
use self::reader::{IfBad, Reader};
pub use self::tools::{KustomizeVersion, ToolSettings};
pub use self::unsupported::Unsupported;
use crate::options::comma_list;
use crate::record::records;
use crate::{IgnoreRule, LabelRequirement, LabelSelector, Tracking, TrackingMethod, names};

/// The content of `argocd-cm`. The default is that of an empty ConfigMap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// How objects are tied to applications.
    pub tracking: Tracking,
    /// How often repositories are polled. Zero means never.
    pub reconciliation: Duration,
    /// The most that is added to that at random.
    pub jitter: Duration,
    /// What every comparison leaves out.
    pub compare_options: CompareSettings,
    /// Whether the rules in `ignored_updates` count.
    pub ignore_resource_updates_enabled: bool,
    /// Fields that are never drift.
    pub ignored_differences: IgnoreRules,
    /// Fields whose changes wake no application.
    pub ignored_updates: IgnoreRules,
    /// Fields of custom resources whose values have several spellings.
    pub known_types: KnownTypes,
    /// The users' health checks.
    pub health_scripts: HealthScripts,
    /// The users' actions, by kind.
    pub action_scripts: BTreeMap<GroupKind, ActionScripts>,
    /// Links, logs and changes by hand.
    pub inspection: Inspection,
    /// Kinds that the controller does not see.
    pub exclusions: Exclusions,
    /// The tools that render sources.
    pub tools: ToolSettings,
    /// Whether the controller's own cluster may be a destination.
    pub in_cluster_enabled: bool,
    /// Whether syncs must act as the project's service accounts.
    pub impersonation_enabled: bool,
    /// Whether a sync to another revision than the spec's needs the right `override`.
    pub revisions_need_override: bool,
    /// The annotations of a Secret whose values are hidden like its data.
    pub sensitive_annotations: Vec<String>,
    /// Projects whose rules are added to others.
    pub global_projects: Vec<GlobalProject>,
    /// The keys that are not obeyed.
    pub problems: Vec<Problem>,
}

/// `resource.compareoptions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CompareSettings {
    /// The kinds whose `status` is not compared.
    pub ignore_status: IgnoreStatus,
    /// Leaves out the `rules` of a role that has an `aggregationRule`.
    pub ignore_aggregated_roles: bool,
    /// Whether a change to a field that is never drift also wakes no application.
    pub ignore_differences_on_resource_updates: bool,
}

/// The kinds whose `status` is not compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Value")]
pub enum IgnoreStatus {
    /// Every kind.
    #[default]
    All,
    /// CustomResourceDefinitions.
    Crd,
    /// No kind.
    None,
}

impl TryFrom<Value> for IgnoreStatus {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value.as_str() {
            Some("all" | "") => Ok(Self::All),
            Some("crd") => Ok(Self::Crd),
            Some("none" | "off" | "false") => Ok(Self::None),
            // YAML reads an unquoted `off` as false.
            _ if value == false => Ok(Self::None),
            _ => Err(format!("{value} is not one of all, crd, none")),
        }
    }
}

records! {
    /// A project whose rules are added to every project that has certain labels.
    pub struct GlobalProject {
        /// The project that gives its rules.
        pub project_name: String,
        /// The projects that receive them.
        pub label_selector: LabelSelector,
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::parse(&BTreeMap::new())
    }
}

impl Settings {
    /// Reads the ConfigMap's `data`. A bad key keeps its default and is listed in `problems`.
    pub fn parse(data: &BTreeMap<String, String>) -> Self {
        Self::read(&mut Reader::new(data))
    }

    /// The keys in `data` that nothing acts on.
    pub fn unsupported(data: &BTreeMap<String, String>) -> Vec<Unsupported> {
        let mut reader = Reader::new(data);
        Self::read(&mut reader);
        LoginSettings::read(&mut reader);
        unsupported::unread(&reader, unsupported::SETTINGS)
    }

    fn read(reader: &mut Reader) -> Self {
        let customizations = Customizations::read(reader);
        Self {
            tracking: read_tracking(reader),
            reconciliation: reader.duration("timeout.reconciliation").unwrap_or(Duration::from_secs(120)),
            jitter: reader.duration("timeout.reconciliation.jitter").unwrap_or(Duration::from_secs(60)),
            compare_options: read_compare_options(reader),
            ignore_resource_updates_enabled: reader
                .flag("resource.ignoreResourceUpdatesEnabled", IfBad::UseDefault)
                .unwrap_or(true),
            ignored_differences: customizations.differences,
            ignored_updates: customizations.updates,
            known_types: customizations.types,
            health_scripts: customizations.health,
            action_scripts: customizations.actions,
            inspection: Inspection::read(reader),
            exclusions: Exclusions::read(reader),
            tools: ToolSettings::read(reader),
            in_cluster_enabled: reader.flag("cluster.inClusterEnabled", IfBad::Block).unwrap_or(true),
            impersonation_enabled: reader.flag("application.sync.impersonation.enabled", IfBad::Block).unwrap_or(false),
            revisions_need_override: reader
                .flag("application.sync.requireOverridePrivilegeForRevisionSync", IfBad::Block)
                .unwrap_or(false),
            sensitive_annotations: comma_list(reader.text("resource.sensitive.mask.annotations").unwrap_or_default())
                .map(String::from)
                .collect(),
            global_projects: read_global_projects(reader),
            problems: std::mem::take(&mut reader.problems),
        }
    }

    /// The first problem that forbids acting on these settings.
    pub fn blocking_problem(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.blocking)
    }

    /// The `ignoreDifferences` rules for `kind`.
    pub fn ignore_differences<'a>(&'a self, kind: &GroupKind) -> impl Iterator<Item = &'a IgnoreRule> + use<'a> {
        self.ignored_differences.get(kind)
    }

    /// The `ignoreResourceUpdates` rules for `kind`, or none if they are turned off. The `ignoreDifferences` rules are
    /// not among them, whatever `compare_options` says.
    pub fn ignore_resource_updates<'a>(&'a self, kind: &GroupKind) -> impl Iterator<Item = &'a IgnoreRule> + use<'a> {
        self.ignored_updates.get(kind).filter(|_| self.ignore_resource_updates_enabled)
    }

    /// The user's health check for `kind`.
    pub fn health_script(&self, kind: &GroupKind) -> Option<&HealthScript> {
        self.health_scripts.get(kind)
    }

    /// Whether `kind` is excluded in the cluster at `server`.
    pub fn is_excluded(&self, kind: &GroupKind, server: &str) -> bool {
        self.exclusions.excludes(kind, server)
    }
}

fn read_tracking(reader: &mut Reader) -> Tracking {
    const KEY: &str = "application.resourceTrackingMethod";
    let method = match reader.text(KEY) {
        None | Some("annotation") => Ok(TrackingMethod::Annotation),
        Some("label") => Ok(TrackingMethod::Label),
        Some("annotation+label") => Ok(TrackingMethod::AnnotationAndLabel),
        Some(other) => Err(format!("{other:?} is not one of annotation, label, annotation+label")),
    };
    Tracking {
        method: reader.check(KEY, IfBad::Block, method).unwrap_or_default(),
        label_key: reader.text("application.instanceLabelKey").unwrap_or(names::INSTANCE_LABEL).into(),
        installation_id: reader.text("installationID").unwrap_or_default().into(),
    }
}

fn read_global_projects(reader: &mut Reader) -> Vec<GlobalProject> {
    const KEY: &str = "globalProjects";
    let projects: Vec<GlobalProject> = reader.typed_yaml(KEY, IfBad::Block, &["projectName", "labelSelector"]);
    let mut requirements = projects.iter().flat_map(|project| &project.label_selector.match_expressions);
    reader.check(KEY, IfBad::Block, requirements.try_for_each(LabelRequirement::check));
    projects
}

fn read_compare_options(reader: &mut Reader) -> CompareSettings {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase", expecting = "a map")]
    struct Written {
        ignore_resource_status_field: Option<IgnoreStatus>,
        ignore_aggregated_roles: Option<bool>,
        ignore_differences_on_resource_updates: Option<bool>,
    }
    let fields = ["ignoreResourceStatusField", "ignoreAggregatedRoles", "ignoreDifferencesOnResourceUpdates"];
    let written: Written = reader.typed_yaml("resource.compareoptions", IfBad::Block, &fields);
    CompareSettings {
        ignore_status: written.ignore_resource_status_field.unwrap_or_default(),
        ignore_aggregated_roles: written.ignore_aggregated_roles.unwrap_or(false),
        ignore_differences_on_resource_updates: written.ignore_differences_on_resource_updates.unwrap_or(true),
    }
}
