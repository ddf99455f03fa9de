//! Which paths a Git generator takes.

use globset::{GlobBuilder, GlobMatcher};
use tiphys_spec::GitPath;

use crate::error::{Result, invalid};

/// The patterns of a Git generator.
pub struct PathFilter {
    patterns: Vec<Pattern>,
    files: bool,
    /// A pattern that names a folder takes the files below it, as in a Git pathspec.
    pathspec: bool,
}

struct Pattern {
    matcher: GlobMatcher,
    exclude: bool,
    /// The text before the first special character.
    literal: String,
    /// How many parts a matching path can have.
    depth: usize,
}

impl PathFilter {
    /// For folders `*` stays within one part of a path. For files it does only with `new_globbing`.
    pub fn new(paths: &[GitPath], files: bool, new_globbing: bool) -> Result<Self> {
        let (pathspec, has_double_star) = (files && !new_globbing, files && new_globbing);
        let compile = |GitPath { path, exclude }: &GitPath| {
            let mut text = path.trim().trim_start_matches("./").trim_matches('/').to_owned();
            while !has_double_star && text.contains("**") {
                text = text.replace("**", "*");
            }
            let glob = GlobBuilder::new(&text).literal_separator(!pathspec).build().map_err(invalid)?;
            let literal = text.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default().to_owned();
            let depth = if pathspec || text.contains("**") { usize::MAX } else { text.split('/').count() };
            Ok(Pattern { matcher: glob.compile_matcher(), exclude: *exclude, literal, depth })
        };
        Ok(Self { patterns: paths.iter().map(compile).collect::<Result<_>>()?, files, pathspec })
    }

    /// Whether anything below `folder` can be selected.
    pub fn reaches_below(&self, folder: &str) -> bool {
        let (inside, depth) = (format!("{folder}/"), folder.split('/').count());
        let leads_there = |it: &Pattern| inside.starts_with(&it.literal) || it.literal.starts_with(&inside);
        !self.hides(folder) && self.patterns.iter().any(|it| !it.exclude && depth < it.depth && leads_there(it))
    }

    /// Whether `path` is selected. An exclusion wins.
    pub fn selects(&self, path: &str, is_folder: bool) -> bool {
        let is_above = |it: &Pattern| path.strip_prefix(it.matcher.glob().glob()).is_some_and(|it| it.starts_with('/'));
        let matches = |it: &&Pattern| it.matcher.is_match(path) || (self.pathspec && is_above(it));
        let verdicts = self.patterns.iter().filter(matches).map(|it| !it.exclude);
        is_folder != self.files && !self.hides(path) && verdicts.min().unwrap_or(false)
    }

    fn hides(&self, path: &str) -> bool {
        !self.files && path.split('/').any(|part| part.starts_with('.'))
    }
}
