//! A listing is complete or it is an error.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

#[tokio::test]
async fn a_bad_page_fails_the_listing_wherever_it_is() {
    let (mock, other) = (Mock::start().await, Mock::start().await);
    let generator = and(&github_pulls(), "continueOnRepoNotFoundError", true);
    let echo = format!(r#"{{"message": "bad token {TOKEN}"}}"#);
    for (answer, cause) in [
        (raw(500, &echo), "500"),
        (raw(401, &echo), "check the token"),
        (raw(403, "[]"), "403"),
        (raw(204, ""), "204"),
        (raw(304, ""), "304"),
        (raw(203, "<html>Sign in</html>"), "check the token"),
        (raw(404, "<html>No such backend</html>"), "404"),
        (raw(200, "<html>Sign in</html>"), "login page"),
        (raw(200, ""), "ends early"),
        (raw(200, r#"[{"number": 1"#), "ends early"),
        (raw(200, "null"), "not the list"),
        (raw(200, &echo), "not the list"),
        (raw(200, r#"[{"number": 7}]"#), "without head/ref"),
        (raw(200, &" ".repeat(33 << 20)), "32 MiB"),
        (raw(302, "").with("location", other.url()), "another server"),
        (raw(302, "").with("location", "/two"), "more than 5 times"),
        (github_page([2]).next(&other.url()), "another server"),
        (github_page([2]).next("HERE/two"), "repeats itself"),
    ] {
        mock.on("/two", answer.clone());
        for first in [answer, github_page([1]).next("HERE/two")] {
            mock.on(PULLS, first);
            assert_fails(mock.pulls(&generator).await, cause);
        }
    }
    assert!(other.asked().is_empty());

    mock.on("/two", github_page([]).next("HERE/two"));
    assert_fails(mock.pulls(&generator).await, "1000 pages");
}

#[tokio::test]
async fn a_listing_is_taken_up_to_its_limits() {
    let mock = Mock::start().await;
    mock.on(PULLS, raw(200, &format!("[]{}", " ".repeat((32 << 20) - 2))));
    assert!(mock.numbers(&github_pulls()).await.is_empty());
    mock.on(PULLS, github_page([1]).next("HERE/2"));
    (2..1000).for_each(|page| mock.on(format!("/{page}"), github_page([page]).next(&format!("HERE/{}", page + 1))));
    mock.on("/1000", github_page([1000]));
    assert_eq!(mock.numbers(&github_pulls()).await.len(), 1000);
    mock.on("/1000", github_page([1000]).next("HERE/1001"));
    assert_fails(mock.pulls(&github_pulls()).await, "1000 pages");
}

#[tokio::test]
async fn only_a_missing_repository_counts_as_empty_and_only_on_request() {
    let mock = Mock::start().await;
    let lenient = and(&github_pulls(), "continueOnRepoNotFoundError", true);
    assert_fails(mock.pulls(&github_pulls()).await, "/repos/acme/shop/pulls answered 404");
    assert!(mock.numbers(&lenient).await.is_empty());
    mock.on(PULLS, github_page([1]).next("HERE/gone"));
    assert_fails(mock.pulls(&lenient).await, "404");
    mock.on(PULLS, github_page([]));
    assert!(mock.numbers(&github_pulls()).await.is_empty());
}

#[tokio::test]
async fn a_body_that_is_cut_off_is_an_error_even_if_it_is_json() {
    let (mock, listener) = (Mock::start().await, tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let generator = and(&github_pulls(), "github.api", format!("http://{}", listener.local_addr().unwrap()));
    tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n[]").await.unwrap();
    });
    assert_fails(mock.pulls(&generator).await, "cannot be read");
}

#[tokio::test]
async fn an_entry_that_moves_to_a_page_already_read_is_not_lost() {
    let mock = Mock::start().await;
    // 5 is closed after the first page has been read, which moves 3 onto it.
    mock.in_turn(PULLS, [[5, 4], [4, 3]].map(|page| github_page(page).next("HERE/two")).into());
    mock.on("/two", github_page([2, 1]));
    assert_eq!(mock.numbers(&github_pulls()).await, [1, 2, 3, 4]);

    mock.in_turn(PULLS, (10..20).map(|number| github_page([number]).next("HERE/two")).collect());
    assert_fails(mock.pulls(&github_pulls()).await, "changed each");
}

#[tokio::test]
async fn a_rate_limit_is_an_error_and_is_waited_out() {
    let reset = jiff::Timestamp::now().as_second() + 900;
    for (answer, seconds) in [
        (raw(403, "{}").with("x-ratelimit-remaining", 0).with("x-ratelimit-reset", reset), 900),
        (raw(403, "{}").with("retry-after", 120), 120),
        (raw(429, "Retry later").with("ratelimit-remaining", 0).with("ratelimit-reset", reset), 900),
        (raw(429, "").with("x-ratelimit-remaining", 9).with("x-ratelimit-reset", reset), 60),
        (raw(429, "").with("retry-after", u64::MAX), 3600),
    ] {
        let mock = Mock::start().await;
        mock.in_turn(PULLS, vec![answer, github_page([1])]);
        for _ in 0..2 {
            let wait = mock.pulls(&github_pulls()).await.unwrap_err().retry_after().unwrap().as_secs();
            assert!((seconds - 50..=seconds).contains(&wait), "{wait} for {seconds}");
        }
        assert_eq!(mock.asked().len(), 1);
        assert_eq!(mock.numbers(&and(&github_pulls(), "github.tokenRef", Value::Null)).await, [1], "another login");
    }
    let mock = Mock::start().await;
    mock.in_turn(PULLS, vec![raw(429, "").with("retry-after", 1), github_page([1])]);
    let wait = mock.pulls(&github_pulls()).await.unwrap_err().retry_after().unwrap();
    tokio::time::sleep(wait + Duration::from_millis(10)).await;
    assert_eq!(mock.numbers(&github_pulls()).await, [1]);
}

#[tokio::test]
async fn an_etag_brings_back_a_page_but_never_a_full_last_one() {
    let mock = Mock::start().await;
    mock.in_turn(PULLS, vec![github_page([1]).with("etag", "a").next("HERE/two"), raw(304, "")]);
    mock.on("/two", github_page(2..102).with("etag", "b"));
    for _ in 0..2 {
        assert_eq!(mock.numbers(&github_pulls()).await.len(), 101);
    }
    let tags: Vec<_> =
        mock.asked().iter().map(|it| it.headers.get("if-none-match").is_some_and(|tag| !tag.is_empty())).collect();
    assert_eq!(tags, [false, false, true, false, true, false, true, false]);
    assert_fails(mock.pulls(&and(&github_pulls(), "github.tokenRef", Value::Null)).await, "304");
}

#[tokio::test]
async fn a_lost_permission_is_neither_an_empty_repository_nor_an_absent_path() {
    let mock = Mock::start().await;
    let shop = json!([{"id": 1, "name": "shop", "owner": {"login": "acme"}, "ssh_url": "x", "default_branch": "main"}]);
    mock.on("/api/v3/orgs/acme/repos?per_page=100", ok(shop));
    let generator = json!({"github": {"api": "HERE", "organization": "acme"}, "filters": [{"pathsExist": ["a"]}]});
    assert_fails(mock.repositories(&generator).await, "shop/branches answered 404");
    mock.on("/api/v3/repos/acme/shop/branches/main", ok(json!({"name": "main", "commit": {"sha": "c1"}})));
    assert_fails(mock.repositories(&generator).await, "shop/branches answered 404");
    mock.on("/api/v3/repos/acme/shop/branches?per_page=100", ok(json!([])));
    assert!(mock.branches(&generator).await.is_empty());
    for (answer, cause) in
        [(raw(403, "{}"), "403"), (raw(404, "nginx"), "404"), (ok(json!({"login": "/sso"})), "neither")]
    {
        mock.on("/api/v3/repos/acme/shop/contents/a?ref=c1", answer);
        assert_fails(mock.repositories(&generator).await, cause);
    }
}

#[tokio::test]
async fn a_generator_that_cannot_be_obeyed_is_refused_by_name_before_any_request() {
    let mock = Mock::start().await;
    for (path, value, cause) in [
        ("github", Value::Null, "names 0"),
        ("gitea", json!({"api": "HERE"}), "names 2"),
        ("github.repo", json!(".."), "repo must be a name"),
        ("github.owner", json!(" "), "owner must be a name"),
        ("github.api", json!("git.example.com"), "api must be an address"),
        ("github.api", json!(mock.url().replace("//", &format!("//me:{TOKEN}@"))), "no login"),
        ("github.tokenRef.key", json!("blank"), "Secret login has nothing under"),
        ("github.tokenRef.secretName", json!("other"), "Secret other is not in the set's namespace"),
        ("github.tokenRef.secretName", json!("../x"), "no valid name"),
        ("filters", json!([{"titleMatch": "("}]), "titleMatch is not a regular expression"),
    ] {
        assert_fails(mock.pulls(&and(&github_pulls(), path, value)).await, cause);
    }
    let state = json!({"gitlab": {"api": "HERE", "project": "1", "pullRequestState": "open"}});
    assert_fails(mock.pulls(&state).await, "pullRequestState must be one of");
    for (path, value, cause) in [
        ("awsCodeCommit", json!({}), "awsCodeCommit is not supported"),
        ("cloneProtocol", json!("ftp"), "cloneProtocol"),
        ("filters", json!([{"pathsDoNotExist": ["a/../../b"]}]), "pathsDoNotExist"),
    ] {
        let generator = json!({"github": {"api": "HERE", "organization": "acme"}});
        assert_fails(mock.repositories(&and(&generator, path, value)).await, cause);
    }
    assert!(mock.asked().is_empty());
}

#[tokio::test]
async fn a_name_stays_one_part_of_the_path() {
    let mock = Mock::start().await;
    assert_fails(mock.pulls(&and(&github_pulls(), "github.owner", "../a?b#c\\%2e{repo}é")).await, "404");
    assert_eq!(mock.asked()[0].address, PULLS.replace("acme", "..%2Fa%3Fb%23c%5C%252e%7Brepo%7D%C3%A9"));
}
