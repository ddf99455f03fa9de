use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Bearer, Kind};

mod policy;
mod projects;
mod provider;
mod tokens;

const NOW: i64 = 1_800_000_000;

fn data(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect()
}

/// Somebody who came through the identity provider.
fn user(subject: &str, mut claims: Value) -> Bearer {
    for (claim, default) in [("iat", NOW), ("exp", NOW + 3600)] {
        if claims[claim].is_null() {
            claims[claim] = json!(default);
        }
    }
    Bearer::new(Kind::SingleSignOn, subject.into(), &format!("{subject}{claims}.signature"), claims).unwrap()
}
