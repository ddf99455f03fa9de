//! What the settings, the project and the Application say about how its objects are compared.

use std::sync::Arc;

use serde_json::Value;
use tiphys_diff::{DryRun, Ignore, RuleError, Rules};
use tiphys_object::{Name, ObjectKey};
use tiphys_spec::{
    ApplicationSpec, ClusterSpec, CompareOptions, IgnoreDifferences, IgnoreRule, IgnoreStatus, Operation, ProjectSpec,
    Settings, SyncOptions, TrackingMethod, names,
};

use crate::{Lens, Notice, Target, Trouble};

/// The standing rules of one application.
#[derive(Clone, PartialEq)]
pub struct Policy {
    /// The application's name in tracking marks.
    pub instance: Name,
    /// The settings.
    pub settings: Arc<Settings>,
    /// The cluster that it deploys to.
    pub cluster: Arc<ClusterSpec>,
    /// Whom it writes as, or why it cannot write, where impersonation is on.
    pub user: Option<Result<String, String>>,
    /// The application's project.
    pub project: Arc<ProjectSpec>,
    /// The application's own sync options.
    pub options: SyncOptions,
    /// The application manages labels or annotations of its destination namespace.
    pub manages_namespace: bool,
    compare: CompareOptions,
    ignore_differences: Vec<IgnoreDifferences>,
    predecessor: String,
    server_side_diff: bool,
}

impl Policy {
    /// The policy of the Application with this spec and these annotations.
    pub fn new(
        instance: &str,
        spec: &ApplicationSpec,
        annotations: &Value,
        Lens { settings, cluster }: Lens,
        project: Arc<ProjectSpec>,
        server_side_diff: bool,
    ) -> Self {
        let compare = CompareOptions::parse(annotations[names::COMPARE_OPTIONS].as_str().unwrap_or_default());
        Self {
            instance: instance.into(),
            settings,
            cluster,
            user: None,
            project,
            options: SyncOptions::parse(spec.sync_options().iter().map(String::as_str)),
            manages_namespace: spec
                .sync_policy
                .as_ref()
                .is_some_and(|policy| policy.managed_namespace_metadata.is_some()),
            server_side_diff: compare.server_side_diff.unwrap_or(server_side_diff),
            compare,
            ignore_differences: spec.ignore_differences.clone(),
            predecessor: annotations[names::MIGRATION_MANAGER]
                .as_str()
                .unwrap_or("kubectl-client-side-apply")
                .to_owned(),
        }
    }

    /// How the destination's objects are read.
    pub fn lens(&self) -> Lens {
        Lens { settings: self.settings.clone(), cluster: self.cluster.clone() }
    }

    /// The options that mean nothing: the application's, and those of `operation` if somebody wrote it.
    pub fn notices(&self, operation: Option<&Operation>) -> Vec<Notice> {
        let unknown = |place: &str, options: &[String]| {
            Vec::from_iter(options.iter().map(|it| format!("{place}: unknown option {it:?}")))
        };
        let asked = operation.filter(|it| !it.initiated_by.automated).and_then(|it| it.sync.as_ref());
        let asked = SyncOptions::parse(asked.iter().flat_map(|sync| &sync.sync_options).map(String::as_str));
        let idle = [
            (
                self.options.force == Some(true),
                "spec.syncPolicy.syncOptions: Force=true has an effect only on single objects",
            ),
            (
                self.manages_namespace && self.options.create_namespace != Some(true),
                "managedNamespaceMetadata has no effect without the sync option CreateNamespace=true",
            ),
        ];
        let messages = [
            unknown("spec.syncPolicy.syncOptions", &self.options.unknown),
            unknown(
                "operation.sync.syncOptions",
                &Vec::from_iter(asked.unknown.into_iter().filter(|it| !self.options.unknown.contains(it))),
            ),
            unknown(names::COMPARE_OPTIONS, &self.compare.unknown),
            idle.into_iter().filter(|(applies, _)| *applies).map(|(_, message)| message.to_owned()).collect(),
        ];
        messages.into_iter().flatten().map(|message| Notice::new(Trouble::InvalidOptionWarning, message)).collect()
    }

    /// How `target` is compared and, under the sync options `options`, written.
    pub fn rules(&self, target: &Target, options: &SyncOptions) -> Result<Rules, RuleError> {
        let key = &target.key;
        let mut ignore = Ignore::default();
        self.add_ignored_differences(&mut ignore, key)?;
        let own_strictness = target.directives.compare_options.strict;
        let general = &self.settings.compare_options;
        Ok(Rules {
            ignore,
            respect_ignored: options.respect_ignore_differences == Some(true),
            compare_status: match general.ignore_status {
                IgnoreStatus::All => false,
                IgnoreStatus::Crd => key.kind.kind != "CustomResourceDefinition",
                IgnoreStatus::None => true,
            },
            ignore_aggregated_rules: general.ignore_aggregated_roles,
            former_label: (self.settings.tracking.method == TrackingMethod::Annotation)
                .then(|| self.settings.tracking.label_key.clone()),
            known_types: self
                .settings
                .known_types
                .get(&key.kind)
                .map(|(path, name)| (path.into(), name.into()))
                .collect(),
            // On a child Application the option speaks of the child's objects.
            strict: own_strictness.filter(|_| key.kind.kind != "Application").or(self.compare.strict) == Some(true),
            predecessor: (options.client_side_apply_migration != Some(false)).then(|| self.predecessor.clone()),
            dry_run: match (self.server_side_diff, self.compare.include_mutation_webhook) {
                (false, _) => DryRun::WhenUnsure,
                (true, false) => DryRun::ForDifferences,
                (true, true) => DryRun::WithMutations,
            },
        })
    }

    /// The fields of an object whose updates wake nobody.
    pub(crate) fn ignored_updates(&self, key: &ObjectKey) -> Result<Ignore, RuleError> {
        let mut ignore = Ignore::default();
        self.settings.ignore_resource_updates(&key.kind).try_for_each(|rule| add(&mut ignore, rule))?;
        Ok(ignore)
    }

    pub(crate) fn add_ignored_differences(&self, ignore: &mut Ignore, key: &ObjectKey) -> Result<(), RuleError> {
        self.settings.ignore_differences(&key.kind).try_for_each(|rule| add(ignore, rule))?;
        let mut own = self.ignore_differences.iter().filter(|rule| rule.matches(key));
        own.try_for_each(|rule| add(ignore, &rule.rule()))
    }

    /// Whether the project lets the application touch this object.
    pub fn permit(&self, key: &ObjectKey) -> Result<(), String> {
        let refusal = self.project.permits_resource(key, &self.cluster.server, &self.cluster.name);
        refusal.map_err(|refusal| refusal.to_string())
    }
}

fn add(ignore: &mut Ignore, rule: &IgnoreRule) -> Result<(), RuleError> {
    ignore.add(&rule.json_pointers, &rule.jq_path_expressions, &rule.managed_fields_managers)
}
