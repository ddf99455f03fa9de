//! What a preview has found.

use std::collections::BTreeMap;

use serde::Serialize;
use tiphys_diff::FieldChange;
use tiphys_plan::{Step, Verb};

use crate::output::{Page, Section, Verdict, short, steps};

/// How many of those that share a cause are named.
const MOST_NAMED: usize = 5;

#[derive(Serialize)]
pub struct Preview {
    base: End,
    head: End,
    /// Parents come before their children.
    pub applications: Vec<Change>,
    pub unchanged: usize,
    pub gaps: Vec<Gap>,
}

/// One of the two commits.
#[derive(Serialize)]
pub struct End {
    pub name: String,
    pub commit: String,
}

/// What the merge does to an Application or an ApplicationSet.
#[derive(Serialize)]
pub struct Change {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    #[serde(rename = "action")]
    pub fate: Fate,
    /// Its kind and name, or nothing for a root.
    pub parent: String,
    /// The file that its tree starts in.
    pub root: String,
    pub remarks: Vec<String>,
    pub obstacles: Vec<String>,
    /// Its own fields, unless they are among its parent's steps.
    pub definition: Vec<FieldChange>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Added,
    Changed,
    Removed,
    /// It is no longer in Git, and stays.
    Kept,
}

/// An application or a file that is not previewed.
#[derive(Serialize)]
pub struct Gap {
    pub of: String,
    pub reason: String,
    #[serde(rename = "type")]
    pub weight: Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Weight {
    /// The merge breaks it, or a program is missing.
    Error,
    /// The merge may change it.
    Unknown,
    /// The merge does not touch it, it was broken before, or it is a leftover.
    Note,
}

fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

impl Preview {
    pub fn new([base, head]: [End; 2]) -> Self {
        Self { base, head, applications: Vec::new(), unchanged: 0, gaps: Vec::new() }
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.applications.iter().flat_map(|it| &it.steps)
    }

    pub fn verdict(&self) -> Verdict {
        match self.gaps.iter().map(|gap| gap.weight).min() {
            Some(Weight::Error) => Verdict::Failed,
            _ if self.steps().any(|step| step.action == Verb::Unknown) => Verdict::Failed,
            Some(Weight::Unknown) if self.base.commit != self.head.commit => Verdict::Changes,
            _ if self.applications.is_empty() => Verdict::Fine,
            _ => Verdict::Changes,
        }
    }

    pub fn page(&self) -> Page {
        let [base, head] = [&self.base, &self.head].map(|end| format!("{} ({})", end.name, short(&end.commit)));
        let mut homes = BTreeMap::<_, usize>::new();
        self.applications.iter().for_each(|it| *homes.entry((&it.kind, &it.name)).or_default() += 1);
        let changes = self.applications.iter().map(|it| it.section(homes[&(&it.kind, &it.name)] > 1));
        // Gaps come first, so that a comment that is cut short still has them.
        let sections = [self.gaps_section()].into_iter().chain(changes).collect();
        Page { title: format!("Comparing {head} with {base}"), sections, summary: self.summary() }
    }

    fn gaps_section(&self) -> Section {
        let (mut section, mut causes) = (Section::default(), BTreeMap::<_, Vec<&str>>::new());
        self.gaps.iter().for_each(|gap| causes.entry((gap.weight, &gap.reason)).or_default().push(&gap.of));
        for ((weight, reason), names) in causes {
            let (named, others) = names.split_at(names.len().min(MOST_NAMED));
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            let subject = format!("{}{others}:", named.join(", "));
            let text = if reason.starts_with(&subject) { reason.clone() } else { format!("{subject} {reason}") };
            section.labelled(if weight == Weight::Note { '#' } else { '!' }, 0, &word(weight), &text);
        }
        section
    }

    fn summary(&self) -> String {
        let mut fates = BTreeMap::<Fate, usize>::new();
        self.applications.iter().for_each(|it| *fates.entry(it.fate).or_default() += 1);
        let others = [("unchanged".into(), self.unchanged), ("not previewed".into(), self.gaps.len())];
        let counts = fates.into_iter().map(|(fate, count)| (word(fate), count)).chain(others);
        let counts =
            Vec::from_iter(counts.filter(|(_, count)| *count > 0).map(|(word, count)| format!("{count} {word}")));
        let calm = if self.verdict() == Verdict::Fine { "No changes." } else { "" };
        format!("{calm} Applications and sets: {}. {}", counts.join(", "), steps::tally(self.steps())).trim().to_owned()
    }
}

impl Change {
    fn section(&self, is_ambiguous: bool) -> Section {
        let Self { kind, namespace, name, fate, parent, root, .. } = self;
        let sign = match fate {
            Fate::Added => '+',
            Fate::Changed => '~',
            Fate::Removed => '-',
            Fate::Kept => '#',
        };
        let from = if parent.is_empty() { root } else { parent };
        let under = if is_ambiguous && !parent.is_empty() { format!(" under {root}") } else { String::new() };
        let heading = format!("{kind} {namespace}/{name}: {} (from {from}{under})", word(fate));
        let mut section = Section::headed(sign, heading);
        self.obstacles.iter().for_each(|obstacle| section.push('!', 2, obstacle));
        self.remarks.iter().for_each(|remark| section.push('#', 2, remark));
        steps::describe_fields(&self.definition, 2, &mut section);
        steps::describe(&self.steps, 2, &mut section);
        section
    }
}
