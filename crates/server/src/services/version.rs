//! The server's version.

use serde_json::json;

use crate::call::{Answer, Call, Handlers, handlers};

pub(super) const HANDLERS: Handlers = handlers!("version.VersionService": Version => version);

/// Clients choose features by it, so it is that of the API. Ours is the build metadata, which comparisons ignore.
const VERSION: &str = concat!("v3.4.3+tiphys.", env!("CARGO_PKG_VERSION"));

async fn version(call: Call) -> Answer {
    let mut version = json!({"Version": VERSION});
    if call.caller.is_insider() {
        let architecture = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        version["Compiler"] = "rustc".into();
        version["Platform"] = format!("{}/{architecture}", std::env::consts::OS).into();
        version["ExtraBuildInfo"] = concat!("Tiphys ", env!("CARGO_PKG_VERSION")).into();
    }
    Ok(version.into())
}
