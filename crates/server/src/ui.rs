//! The UI's files. They are part of the program's image, so they take no memory until they are asked for.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{
    ACCEPT_ENCODING, ALLOW, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    VARY,
};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};

use crate::api::Api;

struct File {
    name: &'static str,
    plain: &'static [u8],
    gzip: &'static [u8],
}

static FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
static PAGE: &str = include_str!("../../../ui/dist/index.html");

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'self'; form-action 'self'; frame-ancestors 'self'; require-trusted-types-for 'script'";

/// The first segments of the UI's own addresses.
const SECTIONS: [&str; 7] = ["", "applications", "applicationsets", "dependencies", "login", "settings", "user-info"];

/// The router's fallback.
pub(crate) async fn serve(State(api): State<Arc<Api>>, parts: Parts) -> Response {
    answer(&parts, &api.base_href)
}

/// `base` has been checked to hold nothing that HTML gives a meaning.
fn answer(parts: &Parts, base: &str) -> Response {
    let path = parts.uri.path().trim_start_matches('/');
    let section = path.split('/').next().unwrap_or_default();
    let file = FILES.iter().find(|file| file.name == path);
    if file.is_none() && ["api", "assets", "auth"].contains(&section) {
        return (StatusCode::NOT_FOUND, "no such path\n").into_response();
    }
    let status = if file.is_some() || SECTIONS.contains(&section) { StatusCode::OK } else { StatusCode::NOT_FOUND };
    if ![Method::GET, Method::HEAD].contains(&parts.method) {
        return match status {
            StatusCode::OK => (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET, HEAD")]).into_response(),
            missing => missing.into_response(),
        };
    }
    if let Some(file) = file {
        return file.reply(accepts_gzip(&parts.headers));
    }
    let headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, "no-cache"),
        (REFERRER_POLICY, "same-origin"),
    ];
    (status, headers, PAGE.replacen(r#"<base href="/""#, &format!(r#"<base href="{base}""#), 1)).into_response()
}

impl File {
    fn reply(&self, compressed: bool) -> Response {
        let media = match self.name.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/plain; charset=utf-8",
        };
        // An asset's name holds a hash of its content.
        let caching = if self.name.starts_with("assets/") { "public, max-age=31536000, immutable" } else { "no-cache" };
        let headers = [(CONTENT_TYPE, media), (CACHE_CONTROL, caching), (VARY, "accept-encoding")];
        let encoding = AppendHeaders(compressed.then_some((CONTENT_ENCODING, "gzip")));
        (headers, encoding, if compressed { self.gzip } else { self.plain }).into_response()
    }
}

fn accepts_gzip(headers: &HeaderMap) -> bool {
    let offers = headers.get_all(ACCEPT_ENCODING).iter().flat_map(|value| value.to_str()).flat_map(|it| it.split(','));
    offers.map(|offer| offer.split_once(';').unwrap_or((offer, ""))).any(|(coding, weight)| {
        coding.trim().eq_ignore_ascii_case("gzip") && weight.trim().trim_start_matches("q=").parse() != Ok(0.0)
    })
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use axum::http::Request;
    use futures::FutureExt;

    use super::*;

    fn ask(method: &str, path: &str, encodings: &str) -> (u16, HeaderMap, Vec<u8>) {
        let request = Request::builder().method(method).uri(path).header(ACCEPT_ENCODING, encodings).body(());
        let (head, body) = answer(&request.unwrap().into_parts().0, "/cd/").into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).now_or_never().unwrap().unwrap();
        (head.status.as_u16(), head.headers, body.into())
    }

    #[test]
    fn every_address_of_the_ui_gives_the_page_under_its_base() {
        for path in ["/", "/applications/argocd/web.v2?view=diff", "/settings/repos"] {
            let (status, headers, body) = ask("GET", path, "");
            assert_eq!(status, 200, "{path}");
            assert!(String::from_utf8(body).unwrap().contains(r#"<base href="/cd/""#));
            assert!(!headers[CONTENT_SECURITY_POLICY].to_str().unwrap().contains("unsafe"));
            assert_eq!(headers[CACHE_CONTROL], "no-cache");
        }
        assert_eq!(ask("POST", "/applications", "").0, 405);
    }

    #[test]
    fn what_is_missing_is_not_found() {
        for path in ["/api", "/api/v2/x", "/assets/old.js", "/assets/../index.html", "/auth/x"] {
            let (status, _, body) = ask("GET", path, "");
            assert_eq!((status, &*body), (404, &b"no such path\n"[..]), "{path}");
        }
        assert_eq!(ask("GET", "/metrics", "").0, 404);
        assert_eq!(ask("POST", "/elsewhere", "").0, 404);
    }

    #[test]
    fn a_file_is_compressed_for_whoever_accepts_that() {
        let path = format!("/{}", FILES.iter().find(|file| file.name.ends_with(".js")).unwrap().name);
        let (_, headers, plain) = ask("GET", &path, "br, gzip;q=0");
        assert!(!headers.contains_key(CONTENT_ENCODING));
        assert!(headers[CACHE_CONTROL].to_str().unwrap().ends_with("immutable"));

        let (_, headers, compressed) = ask("GET", &path, "deflate, gzip; q=0.5");
        assert_eq!(headers[CONTENT_ENCODING], "gzip");
        let mut unpacked = Vec::new();
        flate2::read::GzDecoder::new(&*compressed).read_to_end(&mut unpacked).unwrap();
        assert_eq!(unpacked, plain);
    }
}
