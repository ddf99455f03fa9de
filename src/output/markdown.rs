//! A page as a comment on a pull request. Whatever comes from a manifest is inside `<code>` or a fence.

use super::{Line, Page, Section, harmless};

/// GitHub takes 65,536 characters, and the caller may want to add some.
const MOST_BYTES: usize = 60_000;
/// What is kept free for the remark on what was left out.
const RESERVE: usize = 200;
const MOST_IN_A_LINE: usize = 400;
/// What the tags and fences around a section's lines take, at most.
const WRAPPING: usize = 100 + 2 * MOST_IN_A_LINE;
/// A section is shown at least this far, or only named.
const LEAST_SHARE: usize = 2_000;
/// Up to this many lines, nothing is folded away.
const OPEN_LINES: usize = 40;

impl Page {
    pub fn as_markdown(&self) -> String {
        let mut text = format!("### {}\n\n", code(&self.title));
        if !self.summary.is_empty() {
            text += &format!("{}\n\n", code(&self.summary));
        }
        let sections = Vec::from_iter(self.sections.iter().filter(|section| !section.is_empty()));
        let is_open = sections.iter().map(|section| section.lines.len()).sum::<usize>() <= OPEN_LINES;
        for (done, section) in sections.iter().enumerate() {
            let (room, left) = ((MOST_BYTES - RESERVE).saturating_sub(text.len()), sections.len() - done);
            // One large section must not crowd out those after it.
            let shown = section.as_markdown((room / left).max(LEAST_SHARE).saturating_sub(WRAPPING), is_open);
            if shown.len() > room {
                return text + &format!("{left} more are left out. Run `tiphys plan` to see everything.\n");
            }
            text += &shown;
        }
        text
    }
}

impl Section {
    fn as_markdown(&self, room: usize, is_open: bool) -> String {
        let (mut body, mut left) = (String::new(), self.lines.len());
        for line in self.lines.iter().map(|line| clipped(line.plain())) {
            if body.len() + line.len() > room {
                body += &format!("# {left} more lines are left out\n");
                break;
            }
            (body, left) = (body + &line + "\n", left - 1);
        }
        let longest_run = body.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest_run.max(2) + 1);
        let block = format!("{fence}diff\n{body}{fence}\n\n");
        let Some(Line { sign, text }) = &self.heading else { return block };
        let (heading, open) = (code(&format!("{sign} {text}")), if is_open { " open" } else { "" });
        match self.lines.is_empty() {
            true => format!("{heading}\n\n"),
            false => format!("<details{open}><summary>{heading}</summary>\n\n{block}</details>\n\n"),
        }
    }
}

fn clipped(line: String) -> String {
    if line.len() <= MOST_IN_A_LINE {
        line
    } else {
        format!("{}…", &line[..line.floor_char_boundary(MOST_IN_A_LINE)])
    }
}

/// Inside `<code>`, nobody is mentioned and nothing is linked. Markdown's own marks would still work there.
fn code(text: &str) -> String {
    let escape = |letter: char| match letter.is_ascii_punctuation() && !"-.,:/()+".contains(letter) {
        true => format!("&#{};", u32::from(letter)),
        false => letter.to_string(),
    };
    format!("<code>{}</code>", String::from_iter(clipped(harmless(text)).chars().map(escape)))
}
