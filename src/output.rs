//! What the commands print, for terminals, programs and pull requests.
//!
//! A [`Page`] may hold any text. It is made harmless here, when it is written out.

mod markdown;
pub mod steps;
#[cfg(test)]
mod tests;

use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

/// As wide as the longest verb.
const LABEL_WIDTH: usize = 8;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

/// An exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fine = 0,
    Changes = 1,
    Failed = 2,
}

pub struct Page {
    pub title: String,
    pub sections: Vec<Section>,
    pub summary: String,
}

/// Lines that belong together. With a heading, Markdown folds them away.
#[derive(Default)]
pub struct Section {
    pub heading: Option<Line>,
    lines: Vec<Line>,
}

pub struct Line {
    /// As in a diff: `+`, `-`, `~` for a change, `!` for trouble, `#` for a remark, or a space.
    pub sign: char,
    pub text: String,
}

impl Section {
    pub fn headed(sign: char, text: String) -> Self {
        Self { heading: Some(Line { sign, text }), lines: Vec::new() }
    }

    /// Adds each line of `text`, indented by `indent` spaces.
    pub fn push(&mut self, sign: char, indent: usize, text: &str) {
        self.lines.extend(text.lines().map(|line| Line { sign, text: format!("{:indent$}{line}", "") }));
    }

    /// Adds `text` in a column beside `label`.
    pub fn labelled(&mut self, sign: char, indent: usize, label: &str, text: &str) {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        self.push(sign, indent, &format!("{label:LABEL_WIDTH$} {first}"));
        self.push(sign, indent + LABEL_WIDTH + 1, rest);
    }

    fn is_empty(&self) -> bool {
        self.heading.is_none() && self.lines.is_empty()
    }
}

impl Line {
    fn plain(&self) -> String {
        format!("{} {}", self.sign, harmless(&self.text))
    }

    fn style(&self) -> Style {
        match self.sign {
            '+' => AnsiColor::Green.on_default(),
            '-' => AnsiColor::Red.on_default(),
            '~' => AnsiColor::Yellow.on_default(),
            '!' => AnsiColor::Magenta.on_default(),
            '#' => Style::new().dimmed(),
            _ => Style::new(),
        }
    }
}

impl Page {
    pub fn as_text(&self, colour: bool) -> String {
        let paint = |style: Style, text: String| if colour { format!("{style}{text}{style:#}\n") } else { text + "\n" };
        let section = |section: &Section| -> String {
            let heading = section.heading.iter().map(|line| paint(line.style().bold(), line.plain()));
            heading.chain(section.lines.iter().map(|line| paint(line.style(), line.plain()))).collect()
        };
        let mut parts = vec![paint(Style::new().bold(), harmless(&self.title))];
        parts.extend(self.sections.iter().filter(|it| !it.is_empty()).map(section));
        parts.extend((!self.summary.is_empty()).then(|| harmless(&self.summary) + "\n"));
        parts.join("\n")
    }
}

/// Whether a character moves the cursor, or hides or reorders the text around it.
fn is_tricky(letter: char) -> bool {
    (letter.is_control() && letter != '\t')
        || matches!(letter, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|it| if is_tricky(it) { shown.extend(it.escape_default()) } else { shown.push(it) });
    shown
}

/// A commit's id as people quote it. Any other revision stays whole.
pub fn short(revision: &str) -> &str {
    let is_commit = revision.len() == 40 && revision.bytes().all(|digit| digit.is_ascii_hexdigit());
    if is_commit { &revision[..7] } else { revision }
}

/// Prints `data` as JSON, or else its `page`.
pub fn print(format: Format, data: &impl Serialize, page: impl FnOnce() -> Page) -> Result<()> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    let text = match format {
        Format::Text => page().as_text(std::io::stdout().is_terminal() && !is_set("NO_COLOR") && !is_dumb),
        Format::Json => serde_json::to_string_pretty(data)? + "\n",
        Format::Markdown => page().as_markdown(),
    };
    write(&text)
}

/// Writes to standard output. A reader that has seen enough is no error.
pub fn write(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints the error if there is one, and gives the exit code.
pub fn finish(outcome: Result<Verdict>) -> ExitCode {
    ExitCode::from(outcome.inspect_err(complain).unwrap_or(Verdict::Failed) as u8)
}

/// Prints an error, which may quote a manifest or a server.
pub fn complain(error: &anyhow::Error) {
    eprintln!("error: {}", Vec::from_iter(format!("{error:#}").lines().map(harmless)).join("\n  "));
}
