//! What a chart may read or do besides filling templates with values, judged by the words in it.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::BitOrAssign;

use flate2::read::GzDecoder;
use quick_cache::sync::Cache;
use tiphys_object::yaml;
use tiphys_source::ObjectId;
use tiphys_spec::names;

use crate::error::Result;
use crate::job::Run;
use crate::plan::Context;
use crate::repo::Blob;
use crate::{limits, repo};

/// The template functions that give another result each time.
const VARYING: &str = "randAlpha randAlphaNum randAscii randBytes randInt randNumeric shuffle uuidv4 now ago \
    genCA genCAWithKey genPrivateKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey \
    htpasswd bcrypt encryptAES";
/// These list a map in any order.
const UNORDERED: [&str; 2] = ["keys", "values"];
const NESTED_ARCHIVES: usize = 4;

pub type MentionCache = Cache<ObjectId, Mentions>;

#[derive(Clone, Copy, Default)]
pub struct Mentions {
    pub capabilities: bool,
    pub kube_version: bool,
    pub files: bool,
    pub varying: bool,
    /// It names the API group of Applications.
    pub applications: bool,
}

impl BitOrAssign for Mentions {
    fn bitor_assign(&mut self, other: Self) {
        self.capabilities |= other.capabilities;
        self.kube_version |= other.kube_version;
        self.files |= other.files;
        self.varying |= other.varying;
        self.applications |= other.applications;
    }
}

impl Mentions {
    /// For what cannot be looked into.
    pub const ALL: Self =
        Self { capabilities: true, kube_version: true, files: true, varying: true, applications: true };

    pub fn in_text(text: &str) -> Self {
        Self {
            capabilities: text.contains("Capabilities"),
            kube_version: text.contains("kubeVersion"),
            files: [".Files", "\"Files", "`Files"].iter().any(|word| text.contains(word)),
            varying: text.split("{{").skip(1).any(|rest| varies(rest.split("}}").next().unwrap_or(rest))),
            // After a dot it is the end of an annotation's prefix.
            applications: text.match_indices(names::GROUP).any(|(at, _)| !text[..at].ends_with('.')),
        }
    }

    fn in_bytes(bytes: &[u8], depth: usize, budget: &mut u64) -> Self {
        const GZIP: [u8; 2] = [0x1f, 0x8b];
        if bytes.starts_with(&GZIP) {
            return Self::in_archive(bytes, depth, budget).unwrap_or(Self::ALL);
        }
        let text: Cow<'_, str> = yaml::decode(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes));
        Self::in_text(&text)
    }

    fn in_archive(bytes: &[u8], depth: usize, budget: &mut u64) -> io::Result<Self> {
        let mut all = Self::default();
        for entry in tar::Archive::new(GzDecoder::new(bytes).take(*budget)).entries()? {
            let mut entry = entry?;
            let left = budget.checked_sub(entry.size().saturating_add(512));
            *budget = left.filter(|_| depth < NESTED_ARCHIVES).ok_or(io::ErrorKind::FileTooLarge)?;
            let mut content = Vec::new();
            entry.read_to_end(&mut content)?;
            all |= Self::in_bytes(&content, depth + 1, budget);
        }
        Ok(all)
    }

    pub fn in_files(context: &Context<'_>, run: &Run) -> Result<Self> {
        let cache = &context.planner.mentions;
        let mut all = Self::default();
        let mut unread = Vec::new();
        for blob in run.blobs() {
            match cache.get(&blob.id) {
                Some(known) => all |= known,
                None => unread.push(blob),
            }
        }
        run.written().for_each(|text| all |= Self::in_text(text));
        repo::check_total(&run.origin, unread.iter().copied())?;
        for blob in unread {
            all |= Self::in_blob(cache, blob)?;
        }
        Ok(all)
    }

    pub fn in_blob(cache: &MentionCache, blob: &Blob) -> Result<Self> {
        let scan = |bytes: Vec<u8>| Self::in_bytes(&bytes, 0, &mut { limits::FILE_BYTES });
        cache.get_or_insert_with(&blob.id, || blob.read().map(scan))
    }
}

/// Whether the text between `{{` and `}}` calls a function whose result varies.
fn varies(action: &str) -> bool {
    if action.trim_start_matches(['-', ' ']).starts_with("/*") {
        return false;
    }
    // In a quoted value the quotes of an action are escaped, and so are its line breaks.
    let action = action.replace("\\\"", "\"").replace("\\n", " ");
    let is_odd = action.matches('"').count() % 2 == 1;
    let code = action.split('"').step_by(if is_odd { 1 } else { 2 });
    let mut words = code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)));
    words.any(|word| {
        VARYING.split(' ').any(|name| name == word.split('.').next().unwrap_or(word))
            || UNORDERED.contains(&word) && !action.contains("sortAlpha")
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_call_of_a_varying_function_is_told_from_the_same_word_elsewhere() {
        for (text, varies) in [
            ("{{ randAlphaNum 8|b64enc }}", true),
            ("{{- $ca := genCA \"x\" 1 -}}", true),
            ("{{ date \"2006\" (now) }}", true),
            ("{{ now.Unix }}", true),
            ("{{ tpl \"{{ uuidv4 }}\" . }}", true),
            ("{{ keys .Values.a | join \",\" }}", true),
            ("{{ keys .Values.a | sortAlpha }}", false),
            ("now {{ .Values.now }} {{ $now }} now", false),
            ("{{/* for now */}} {{ fail \"not now\" }}", false),
        ] {
            assert_eq!(super::Mentions::in_text(text).varying, varies, "{text}");
        }
    }
}
