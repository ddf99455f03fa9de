//! What one caller may do.
//!
//! The default role, the user and each group are judged apart, and one that allows is enough. A rule that denies wins
//! only among the rules of the same one, and of the roles that it has.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use crate::line::Rule;
use crate::policy::Table;
use crate::{Bearer, Kind, PROJECT_RESOURCES, Policy, ProjectPolicies};

/// The rules of one subject and of all its roles, those that deny first.
struct Standing(Vec<Arc<Rule>>);

impl Standing {
    fn of(subject: &str, tables: &[&Table]) -> Self {
        let (mut seen, mut waiting, mut rules) = (HashSet::from([subject]), vec![subject], Vec::new());
        while let Some(name) = waiting.pop() {
            for table in tables {
                if table.doubts.contains(name) {
                    return Self(Vec::new());
                }
                rules.extend(table.rules.get(name).into_iter().flatten().cloned());
                let roles = table.roles.get(name).into_iter().flatten().map(String::as_str);
                waiting.extend(roles.filter(|role| seen.insert(role)));
            }
        }
        rules.sort_by_key(|rule| rule.allows);
        Self(rules)
    }

    fn allows(&self, resource: &str, action: &str, object: &str) -> bool {
        self.0.iter().find(|rule| rule.covers(resource, action, object)).is_some_and(|rule| rule.allows)
    }
}

/// One caller's rights under one reading of the policy. Roles are resolved once, so asking often is cheap.
pub struct Rights(Extent);

enum Extent {
    Fixed(bool),
    Judged(Box<Judged>),
}

struct Judged {
    policy: Arc<Policy>,
    projects: Arc<ProjectPolicies>,
    bearer: Option<Arc<Bearer>>,
    by_default: Option<Standing>,
    global: Vec<Standing>,
    in_project: Mutex<HashMap<String, Vec<Standing>>>,
}

impl Rights {
    /// No right at all.
    pub const NONE: Self = Self(Extent::Fixed(false));
    /// Every right.
    pub const ALL: Self = Self(Extent::Fixed(true));

    /// The rights of a token's bearer. An anonymous caller has only the default role.
    pub fn new(policy: Arc<Policy>, projects: Arc<ProjectPolicies>, bearer: Option<Arc<Bearer>>) -> Self {
        let tables = [&policy.table];
        let by_default = policy.default_role.as_ref().map(|role| Standing::of(role, &tables));
        let global = bearer.as_ref().map(|bearer| standings(bearer, &policy, &tables)).unwrap_or_default();
        Self(Extent::Judged(Box::new(Judged {
            policy,
            projects,
            bearer,
            by_default,
            global,
            in_project: Mutex::default(),
        })))
    }

    /// Whether the caller may do `action` to the `object` of the kind `resource`.
    pub fn allows(&self, resource: &str, action: &str, object: &str) -> bool {
        match &self.0 {
            Extent::Fixed(answer) => *answer,
            Extent::Judged(judged) => judged.allows(resource, action, object),
        }
    }
}

impl Judged {
    fn allows(&self, resource: &str, action: &str, object: &str) -> bool {
        let any = |standings: &[Standing]| standings.iter().any(|it| it.allows(resource, action, object));
        if any(self.by_default.as_slice()) {
            return true;
        }
        let Some(bearer) = &self.bearer else { return false };
        let project = match resource {
            "projects" => Some(object),
            _ => object.split_once('/').filter(|_| PROJECT_RESOURCES.contains(&resource)).map(|(project, _)| project),
        };
        let Some((name, table)) = project.and_then(|name| self.projects.tables.get_key_value(name)) else {
            return any(&self.global);
        };
        if matches!(&bearer.kind, Kind::Project { project, .. } if project != name) {
            return false;
        }
        if table.rules.is_empty() {
            return any(&self.global);
        }
        let mut known = self.in_project.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(name) {
            let tables = [&self.policy.table, table];
            let mut all = standings(bearer, &self.policy, &tables);
            all.extend(self.policy.default_role.as_ref().map(|role| Standing::of(role, &tables)));
            known.insert(name.clone(), all);
        }
        any(&known[name])
    }
}

/// As in Argo CD, a group counts only if a `g` line gives it a role.
fn standings(bearer: &Bearer, policy: &Policy, tables: &[&Table]) -> Vec<Standing> {
    let has_role = |group: &&str| tables.iter().any(|table| table.roles.contains_key(*group));
    let groups = bearer.groups(&policy.scopes).filter(has_role);
    let subjects: HashSet<&str> = groups.chain([bearer.subject.as_str()]).collect();
    subjects.into_iter().map(|subject| Standing::of(subject, tables)).collect()
}
