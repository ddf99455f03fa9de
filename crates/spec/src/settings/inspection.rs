//! What the API offers on an application's single resources.

use std::collections::BTreeMap;

use super::reader::{IfBad, Reader};
use crate::record::records;

const LINK_KEYS: [&str; 3] = ["project.links", "application.links", "resource.links"];
const LINK_FIELDS: &[&str] = &["url", "title", "description", "icon.class", "if"];

/// The settings for links, logs and changes by hand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inspection {
    /// The deep links under each of the keys that end in `.links`.
    pub links: BTreeMap<&'static str, Vec<DeepLink>>,
    /// How many pods one request for logs may read.
    pub most_pod_logs: u32,
    /// The right to update or delete an application covers its resources too.
    pub inherits_rights: bool,
}

records! {
    /// A link to another system.
    pub struct DeepLink {
        /// A Go template.
        pub url: String,
        /// The link's text.
        pub title: String,
        /// What it leads to.
        pub description: String,
        /// The class of an icon.
        #[serde(rename = "icon.class")]
        pub icon_class: String,
        /// An expression that must hold, unless it is empty.
        #[serde(rename = "if")]
        pub condition: String,
    }
}

impl Inspection {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let inheritance = "server.rbac.disableApplicationFineGrainedRBACInheritance";
        Self {
            links: LINK_KEYS.map(|key| (key, reader.typed_yaml(key, IfBad::UseDefault, LINK_FIELDS))).into(),
            most_pod_logs: reader.number("server.maxPodLogsToRender").unwrap_or(10),
            inherits_rights: reader.flag(inheritance, IfBad::UseDefault) == Some(false),
        }
    }
}
