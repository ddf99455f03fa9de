//! Sync options and compare options. Both are case-sensitive; `None` means that nothing was said.

/// Whether an object may be deleted. Ordered from the most to the least permissive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gate {
    /// Yes.
    #[default]
    Allow,
    /// Once someone has approved it.
    Confirm,
    /// No.
    Never,
}

/// What a prune does to the object's dependents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Propagation {
    /// They are deleted first.
    #[default]
    Foreground,
    /// They are deleted afterwards.
    Background,
    /// They stay.
    Orphan,
}

/// The sync options of an application, an operation or an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SyncOptions {
    /// `Prune`: whether a sync deletes the object once the source no longer has it.
    pub prune: Option<Gate>,
    /// `Delete`: whether the object is deleted with its application.
    pub delete: Option<Gate>,
    /// `PruneLast`: prunes in a final wave.
    pub prune_last: Option<bool>,
    /// `PrunePropagationPolicy`.
    pub propagation: Option<Propagation>,
    /// `Validate`: false skips schema validation.
    pub validate: Option<bool>,
    /// `SkipDryRunOnMissingResource`: tolerates a kind that the cluster does not know yet.
    pub skip_dry_run_on_missing: Option<bool>,
    /// `ApplyOutOfSyncOnly`.
    pub apply_out_of_sync_only: Option<bool>,
    /// `Replace`: replaces or creates in place of applying.
    pub replace: Option<bool>,
    /// `Force`: may delete and recreate.
    pub force: Option<bool>,
    /// `ServerSideApply`.
    pub server_side_apply: Option<bool>,
    /// `ClientSideApplyMigration`: false leaves the old manager its fields.
    pub client_side_apply_migration: Option<bool>,
    /// `CreateNamespace`: creates the destination namespace.
    pub create_namespace: Option<bool>,
    /// `FailOnSharedResource`: fails if another application tracks one of the objects.
    pub fail_on_shared_resource: Option<bool>,
    /// `RespectIgnoreDifferences`: applies the live values of ignored fields.
    pub respect_ignore_differences: Option<bool>,
    /// `Recreate=OnImmutableChange`, or false for `Recreate=Never`.
    pub recreate_on_immutable_change: Option<bool>,
    /// The items that were not understood.
    pub unknown: Vec<String>,
}

impl SyncOptions {
    /// Reads items such as `Prune=false`. Of two that disagree the later wins, but for `Prune` and `Delete` the one
    /// that deletes less.
    pub fn parse<'a>(items: impl Iterator<Item = &'a str>) -> Self {
        let mut options = Self::default();
        options.unknown =
            items.flat_map(comma_list).filter(|item| options.set(item).is_none()).map(String::from).collect();
        options
    }

    fn set(&mut self, item: &str) -> Option<()> {
        let (name, value) = name_and_value(item)?;
        match name {
            "Prune" => narrow(&mut self.prune, value)?,
            "Delete" => narrow(&mut self.delete, value)?,
            "PrunePropagationPolicy" => {
                self.propagation = Some(match value {
                    "foreground" => Propagation::Foreground,
                    "background" => Propagation::Background,
                    "orphan" => Propagation::Orphan,
                    _ => return None,
                });
            }
            "Recreate" if matches!(value, "OnImmutableChange" | "Never") => {
                self.recreate_on_immutable_change = Some(value != "Never");
            }
            _ => *self.switch(name)? = Some(value.parse().ok()?),
        }
        Some(())
    }

    fn switch(&mut self, name: &str) -> Option<&mut Option<bool>> {
        Some(match name {
            "PruneLast" => &mut self.prune_last,
            "Validate" => &mut self.validate,
            "SkipDryRunOnMissingResource" => &mut self.skip_dry_run_on_missing,
            "ApplyOutOfSyncOnly" => &mut self.apply_out_of_sync_only,
            "Replace" => &mut self.replace,
            "Force" => &mut self.force,
            "ServerSideApply" => &mut self.server_side_apply,
            "ClientSideApplyMigration" => &mut self.client_side_apply_migration,
            "CreateNamespace" => &mut self.create_namespace,
            "FailOnSharedResource" => &mut self.fail_on_shared_resource,
            "RespectIgnoreDifferences" => &mut self.respect_ignore_differences,
            _ => return None,
        })
    }

    /// The options in force for an object that has these options, in an application that has `app`.
    ///
    /// The object wins for `Prune`, `Delete`, `ServerSideApply` and `Recreate`. Either can ask for `PruneLast`,
    /// `Replace`, `SkipDryRunOnMissingResource` or `Validate=false`. `Force` is the object's alone, and the rest are the
    /// application's alone. The result has no `unknown` items.
    pub fn or(&self, app: &Self) -> Self {
        let either = |asked, own: Option<bool>, app| if app == Some(asked) { app } else { own.or(app) };
        Self {
            prune: self.prune.or(app.prune),
            delete: self.delete.or(app.delete),
            server_side_apply: self.server_side_apply.or(app.server_side_apply),
            recreate_on_immutable_change: self.recreate_on_immutable_change.or(app.recreate_on_immutable_change),
            prune_last: either(true, self.prune_last, app.prune_last),
            replace: either(true, self.replace, app.replace),
            skip_dry_run_on_missing: either(true, self.skip_dry_run_on_missing, app.skip_dry_run_on_missing),
            validate: either(false, self.validate, app.validate),
            force: self.force,
            unknown: Vec::new(),
            ..*app
        }
    }
}

/// The compare options of an application or an object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CompareOptions {
    /// `IgnoreExtraneous`: the object does not make its application OutOfSync by being extra.
    pub ignore_extraneous: bool,
    /// `ServerSideDiff`: compares by a dry run.
    pub server_side_diff: Option<bool>,
    /// `IncludeMutationWebhook`: what webhooks change in that dry run counts too.
    pub include_mutation_webhook: bool,
    /// `Strict`: fields added by hand are drift.
    pub strict: Option<bool>,
    /// The items that were not understood.
    pub unknown: Vec<String>,
}

impl CompareOptions {
    /// Reads the annotation's comma-separated list.
    pub fn parse(text: &str) -> Self {
        let mut options = Self::default();
        options.unknown = comma_list(text).filter(|item| options.set(item).is_none()).map(String::from).collect();
        options
    }

    fn set(&mut self, item: &str) -> Option<()> {
        if item == "IgnoreExtraneous" {
            self.ignore_extraneous = true;
            return Some(());
        }
        let (name, value) = name_and_value(item)?;
        let value = value.parse().ok()?;
        match name {
            "ServerSideDiff" => self.server_side_diff = Some(value),
            "IncludeMutationWebhook" => self.include_mutation_webhook = value,
            "Strict" => self.strict = Some(value),
            _ => return None,
        }
        Some(())
    }
}

pub(crate) fn comma_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn name_and_value(item: &str) -> Option<(&str, &str)> {
    item.split_once('=').map(|(name, value)| (name.trim_end(), value.trim_start()))
}

/// A value that is not understood, such as `False`, may have been meant to protect the object, so it does.
fn narrow(gate: &mut Option<Gate>, value: &str) -> Option<()> {
    let written = match value {
        "true" => Some(Gate::Allow),
        "confirm" => Some(Gate::Confirm),
        "false" => Some(Gate::Never),
        _ => None,
    };
    *gate = written.or(Some(Gate::Never)).max(*gate);
    written.map(drop)
}
