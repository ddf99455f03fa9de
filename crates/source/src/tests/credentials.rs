//! Who gets to see a repository, and where a login goes.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tiphys_spec::Credentials;

use super::World;
use crate::SourceError;

const PASSWORD: &str = "p@ss 'w$rd\"%s\\";

fn login(password: &str) -> Credentials {
    Credentials { username: "reader".into(), password: Some(password.into()), ..Credentials::default() }
}

/// A server with one reply to everything. Gives its address, and the header lines that it has received.
fn serve(reply: String) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let received = Arc::<Mutex<Vec<String>>>::default();
    let lines = received.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            lines.lock().extend(BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()));
            let _ = write!(stream, "HTTP/1.1 {reply}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    });
    (url, received)
}

#[tokio::test]
async fn a_private_mirror_is_open_only_to_those_with_the_login() {
    let world = World::new();
    let commit = world.commit("1");
    world.repo.require_login("reader", PASSWORD);
    let resolve = async |url: &str, credentials| world.mirrors.resolve(url, &credentials, &commit, None).await;
    let (url, anonymous) = (world.repo.url(), Credentials::default);

    resolve(url, login(PASSWORD)).await.unwrap();
    resolve(url, login(&format!("{PASSWORD}\n"))).await.unwrap();
    resolve(url, Credentials { force_basic_auth: true, ..login(PASSWORD) }).await.unwrap();
    resolve(&url.replace("://", "://reader:p%40ss%20'w$rd%22%25s%5C@"), anonymous()).await.unwrap();

    resolve(url, anonymous()).await.unwrap_err();
    let wrong = resolve(url, login("not-right")).await.unwrap_err();
    let wrong_in_url = resolve(&url.replace("://", "://reader:not-right@"), anonymous()).await.unwrap_err();
    for error in [wrong, wrong_in_url].map(|error| format!("{error} {error:?}")) {
        assert!(error.contains("Authentication failed") && !error.contains("not-right"), "{error}");
    }
    assert!(matches!(resolve(url, login("two\nlines")).await, Err(SourceError::InvalidCredentials { .. })));
}

#[tokio::test]
async fn a_login_does_not_follow_a_redirect_to_another_server() {
    let world = World::new();
    let (other, at_other) = serve("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"x\"".to_owned());
    let (own, at_own) = serve(format!("302 Found\r\nLocation: {other}/r/info/refs?service=git-upload-pack"));
    let bearer = Credentials { bearer_token: Some("token".into()), ..Credentials::default() };
    for credentials in [login(PASSWORD), bearer] {
        world.mirrors.resolve(&format!("{own}/r"), &credentials, "main", None).await.unwrap_err();
    }
    assert!(at_own.lock().iter().any(|line| line == "Authorization: Bearer token"));
    let at_other = at_other.lock();
    assert!(!at_other.is_empty() && !at_other.iter().any(|line| line.starts_with("Authorization")));
}

#[tokio::test]
async fn only_http_and_ssh_are_allowed() {
    let world = World::new();
    let (file, anonymous) = (format!("file://{}", world.repo.dir().display()), Credentials::default());
    let refusal = async |url| world.mirrors.resolve(url, &anonymous, "main", Some(Instant::now())).await.unwrap_err();

    assert_eq!(refusal(&file).await, SourceError::FileUrl);
    for url in [
        "",
        "--upload-pack=x",
        "ext::true",
        "git://localhost/a",
        "-oX=y@localhost:a",
        "ssh://-oX/a",
        "git@localhost:-a",
        world.repo.dir().to_str().unwrap(),
    ] {
        assert!(matches!(refusal(url).await, SourceError::InvalidUrl { .. }), "{url}");
    }
    assert!(world.requests.lock().is_empty());
}
