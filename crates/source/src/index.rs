//! A Helm repository's `index.yaml`, of which only versions and addresses are kept.

use std::collections::HashMap;
use std::io::{BufReader, Read};

use serde::Deserialize;
use serde_saphyr::options::DuplicateKeyPolicy;

pub(crate) const MAX_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
pub(crate) struct Index {
    entries: Option<HashMap<String, Option<Vec<Option<Release>>>>>,
}

/// One version of a chart.
#[derive(Deserialize)]
pub(crate) struct Release {
    pub version: Option<Box<str>>,
    pub urls: Option<Box<[Box<str>]>>,
    pub digest: Option<Box<str>>,
}

impl Index {
    /// Reads it as a stream, so that memory follows the number of versions and not the size of the text.
    pub fn read(text: impl Read) -> Result<Self, String> {
        let all = MAX_BYTES as usize;
        let budget = serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_events: all,
            max_nodes: all,
            max_total_scalar_bytes: all,
            enforce_alias_anchor_ratio: false,
        };
        // With `LastWins`, the parser would hold the whole document.
        let options = serde_saphyr::options! { budget: budget, duplicate_keys: DuplicateKeyPolicy::FirstWins, with_snippet: false };
        // The parser's message may quote a page that is none of the reader's business.
        serde_saphyr::from_reader_with_options(BufReader::new(text), options).map_err(|error| {
            let place = error.location().map(|place| format!(" (line {})", place.line())).unwrap_or_default();
            format!("its index.yaml is not a Helm repository's index{place}")
        })
    }

    pub fn charts(&self) -> impl Iterator<Item = &String> {
        self.entries.iter().flat_map(HashMap::keys)
    }

    /// The versions of `chart` that can be downloaded.
    pub fn releases(&self, chart: &str) -> impl Iterator<Item = (&str, &Release)> + Clone {
        let all =
            self.entries.as_ref().and_then(|entries| entries.get(chart)?.as_ref()).into_iter().flatten().flatten();
        all.filter_map(|release| Some((release.version.as_deref()?, release))).filter(|(_, it)| it.url().is_some())
    }
}

impl Release {
    pub fn url(&self) -> Option<&str> {
        self.urls.as_ref()?.first().map(|url| &**url)
    }
}
