//! A project's roles: their members, and the records of their tokens.

use std::collections::HashSet;

use tiphys_spec::{JwtToken, JwtTokens, ProjectRole, ProjectSpec, ProjectStatus};

use crate::Bearer;
use crate::policy::group_name;

/// An AppProject.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    /// Its name.
    pub name: String,
    /// What it declares.
    pub spec: ProjectSpec,
    /// The second list of its tokens, which outlives a `spec` that is applied from Git.
    pub status: ProjectStatus,
}

impl Project {
    /// Whether the role exists, and either list has the token.
    pub fn lists(spec: &ProjectSpec, status: Option<&ProjectStatus>, role: &str, bearer: &Bearer) -> bool {
        let recorded = status.and_then(|status| status.jwt_tokens_by_role.get(role)).map_or(&[][..], |it| &it.items);
        let role = spec.roles.iter().find(|it| it.name == role);
        role.is_some_and(|role| role.jwt_tokens.iter().chain(recorded).any(|record| bearer.is_recorded_as(record)))
    }

    /// Whether one of `groups` has the role.
    pub fn is_member<'a>(spec: &ProjectSpec, role: &str, mut groups: impl Iterator<Item = &'a str>) -> bool {
        let role = spec.roles.iter().find(|it| it.name == role);
        role.is_some_and(|role| groups.any(|group| role.groups.iter().any(|it| group_name(it) == group)))
    }

    /// Makes both lists of tokens the same, newest first, and lets `edit` change those of each role.
    pub fn edit_tokens(&mut self, mut edit: impl FnMut(&str, &mut Vec<JwtToken>)) {
        let mut recorded = std::mem::take(&mut self.status.jwt_tokens_by_role);
        for ProjectRole { name, jwt_tokens: tokens, .. } in &mut self.spec.roles {
            tokens.extend(recorded.remove(name).unwrap_or_default().items);
            tokens.iter_mut().filter(|token| token.id.is_empty()).for_each(|token| token.id = token.iat.to_string());
            let mut seen = HashSet::new();
            tokens.retain(|token| seen.insert(token.id.clone()));
            edit(name, tokens);
            tokens.sort_by_key(|token| std::cmp::Reverse(token.iat));
            self.status.jwt_tokens_by_role.insert(name.clone(), JwtTokens { items: tokens.clone() });
        }
    }

    /// Gives each policy one space after each comma, which is how the CLI looks for it.
    pub fn tidy_policies(&mut self) {
        for policy in self.spec.roles.iter_mut().flat_map(|role| &mut role.policies) {
            *policy = policy.split(',').map(str::trim).collect::<Vec<_>>().join(", ");
        }
    }
}
