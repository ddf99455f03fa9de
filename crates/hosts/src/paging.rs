//! Reads a list to its end.

use std::collections::BTreeMap;

use reqwest::StatusCode;
use serde_json::Value;
use tiphys_source::is_same_server;
use url::Url;

use crate::address::with;
use crate::api::{Api, Reply, header, next_link};
use crate::pick::{required, text};
use crate::{HostError, Result};

const MOST_PAGES: usize = 1000;
const MOST_PASSES: usize = 4;

/// How a host tells that there is more.
#[derive(Clone, Copy)]
pub(crate) enum Paging {
    /// `Link` holds the next address.
    Link,
    /// `Link` or a count says so, and pages are numbered. The link has the server's public name, which need not be
    /// the one that it is reached by, so it is not followed.
    Numbered,
    /// `next` holds the next address.
    Next,
    /// `isLastPage` and `nextPageStart`.
    Start,
    /// `x-ms-continuationtoken`.
    Token,
    /// It does not: `$skip` rises until a page is empty.
    Skip,
}

/// One of a host's lists.
pub(crate) struct List {
    /// A template for [`crate::address::fill`].
    pub address: &'static str,
    pub paging: Paging,
    /// The field that tells its entries apart.
    pub key: &'static str,
}

/// Takes what is needed from an entry, or says what is wrong with the reply.
pub(crate) type Reader<'a, T> = &'a (dyn Fn(&Value) -> Result<T, String> + Sync);

impl List {
    /// Every entry of a list that must exist.
    pub async fn all<T>(&self, api: &Api<'_>, first: &Url, read: Reader<'_, T>) -> Result<Vec<T>> {
        self.find(api, first, read).await?.ok_or_else(|| HostError::status(first, StatusCode::NOT_FOUND))
    }

    /// Every entry in the host's order, or `None` if the host has no such list.
    ///
    /// When an entry leaves while pages are being read, the rest move up and one is on no page. So a list of several
    /// pages is read until a pass has all that the one before had.
    pub async fn find<T>(&self, api: &Api<'_>, first: &Url, read: Reader<'_, T>) -> Result<Option<Vec<T>>> {
        let mut before: Option<Vec<String>> = None;
        for _ in 0..MOST_PASSES {
            let Some(reply) = api.find(first).await? else { return Ok(None) };
            let (entries, pages) = self.pass(api, first, reply, read).await?;
            if pages == 1 || before.is_some_and(|keys| keys.iter().all(|key| entries.contains_key(key))) {
                let by_place: BTreeMap<_, _> = entries.into_values().collect();
                return Ok(Some(by_place.into_values().collect()));
            }
            before = Some(entries.into_keys().collect());
        }
        Err(HostError::reply(first, format!("changed each of the {MOST_PASSES} times that its pages were read")))
    }

    /// The entries on one page.
    pub fn entries<'a>(&self, url: &Url, reply: &'a Reply) -> Result<&'a [Value]> {
        let entries = match self.paging {
            Paging::Link | Paging::Numbered => &reply.json,
            Paging::Next | Paging::Start => &reply.json["values"],
            Paging::Token | Paging::Skip => &reply.json["value"],
        };
        // Gitea writes an empty list as null, and counts it.
        if entries.is_null() && header(&reply.headers, "x-total-count") == Some("0") {
            return Ok(&[]);
        }
        entries.as_array().map(Vec::as_slice).ok_or_else(|| HostError::reply(url, "is not the list that was expected"))
    }

    async fn pass<T>(
        &self,
        api: &Api<'_>,
        first: &Url,
        mut reply: Reply,
        read: Reader<'_, T>,
    ) -> Result<(BTreeMap<String, (usize, T)>, usize)> {
        let wrong = |problem: String| HostError::reply(first, problem);
        let (mut entries, mut seen) = (BTreeMap::new(), 0);
        for page in 1..=MOST_PAGES {
            let (items, known) = (self.entries(first, &reply)?, entries.len());
            for (place, item) in (seen..).zip(items) {
                entries.insert(required(item, self.key).map_err(wrong)?, (place, read(item).map_err(wrong)?));
            }
            if !items.is_empty() && entries.len() == known {
                return Err(wrong(format!("repeats itself on page {page}")));
            }
            seen += items.len();
            let next =
                self.next(first, &reply, page, seen, items.is_empty()).map_err(|problem| wrong(problem.into()))?;
            let Some(next) = next else { return Ok((entries, page)) };
            if page < MOST_PAGES {
                reply = api.ask(&next, None).await?;
            }
        }
        Err(wrong(format!("has more than the limit of {MOST_PAGES} pages")))
    }

    fn next(&self, first: &Url, reply: &Reply, page: usize, seen: usize, is_empty: bool) -> Result<Option<Url>, &str> {
        let Reply { headers, json } = reply;
        let follow = |link: &str| {
            first
                .join(link)
                .ok()
                .filter(|next| is_same_server(first, next))
                .ok_or("has its next page on another server")
        };
        match self.paging {
            Paging::Link => next_link(headers).as_deref().map(follow).transpose(),
            Paging::Next => match &json["next"] {
                Value::Null => Ok(None),
                link => follow(link.as_str().ok_or("has a next page without an address")?).map(Some),
            },
            Paging::Numbered => {
                // A count may include what this login cannot see.
                let total =
                    header(headers, "x-total-count").or(header(headers, "x-total")).and_then(|it| it.parse().ok());
                let is_announced = next_link(headers).is_some() || header(headers, "x-next-page").is_some();
                let has_more = is_announced || (!is_empty && total > Some(seen));
                Ok(has_more.then(|| with(first, "page", &(page + 1).to_string())))
            }
            Paging::Start => match (json["isLastPage"].as_bool(), text(json, "nextPageStart").as_str()) {
                (Some(true), _) => Ok(None),
                (None, _) | (_, "") => Err("does not say where its next page starts"),
                (_, start) => Ok(Some(with(first, "start", start))),
            },
            Paging::Token => {
                Ok(header(headers, "x-ms-continuationtoken").map(|it| with(first, "continuationToken", it)))
            }
            Paging::Skip => Ok((!is_empty).then(|| with(first, "$skip", &seen.to_string()))),
        }
    }
}
