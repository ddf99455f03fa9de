use serde_json::json;
use tiphys_spec::{JwtToken, LoginSettings};

use super::{NOW, data, user};
use crate::{Accounts, Attempts, Bearer, Grant, Key, Kind, Refused, Revoked, cookies, hash_password};

/// Issued by Argo CD 3.4.3, with the key and the record that it stored.
const THEIR_KEY: &str = "d7b7b3973472fa6fa7585f63fa94ee4346eec114b10014be527978d4e5e4f203";
const THEIR_RECORD: &str = r#"[{"id":"lg-one","iat":1798907728}]"#;
const THEIR_TOKEN: &str = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJpc3MiOiJhcmdvY2QiLCJzdWIiOiJ2aWV3ZXI6YXBpS2V5IiwibmJmIjox\
    Nzk4OTA3NzI4LCJpYXQiOjE3OTg5MDc3MjgsImp0aSI6ImxnLW9uZSJ9.j7m14CHt05k9EqRXdY9jWYwOXPn-vXBvnl9uHDGtkzM";

fn key() -> Key {
    Key::new(THEIR_KEY.as_bytes()).unwrap()
}

fn accounts(declared: &[(&str, &str)], secret: &[(&str, &str)]) -> Accounts {
    let secret = data(secret).into_iter().map(|(key, value)| (key, value.into_bytes())).collect();
    Accounts::parse(&LoginSettings::parse(&data(declared)), &secret)
}

#[test]
fn a_token_of_argo_cds_counts_while_its_account_stands_behind_it() {
    let bearer = Bearer::local(THEIR_TOKEN, &key()).unwrap();
    assert_eq!((&bearer.kind, bearer.name(), bearer.check_time(NOW)), (&Kind::ApiKey, "viewer", Ok(())));
    let (declared, listed) = (("accounts.viewer", "apiKey, login"), ("accounts.viewer.tokens", THEIR_RECORD));
    assert_eq!(accounts(&[declared], &[listed]).check(&bearer), Ok(()));
    let refusing = [
        accounts(&[], &[listed]),
        accounts(&[declared], &[]),
        accounts(&[declared], &[(listed.0, "[{")]),
        accounts(&[declared], &[(listed.0, &THEIR_RECORD.replace("728", "729"))]),
        accounts(&[declared], &[(listed.0, &THEIR_RECORD.replace("one", "two"))]),
        accounts(&[(declared.0, "login")], &[listed]),
        accounts(&[declared, ("accounts.viewer.enabled", "false")], &[listed]),
        accounts(&[declared, ("accounts.viewer.enabled", "no")], &[listed]),
    ];
    refusing.iter().for_each(|accounts| assert_eq!(accounts.check(&bearer), Err(Refused::Revoked)));
    let changed = ("accounts.viewer.passwordMtime", "2027-01-02T17:35:29+01:00\n");
    assert_eq!(accounts(&[declared], &[listed, changed]).check(&bearer), Err(Refused::PasswordChanged));

    let old = key().sign(&json!({"iss": "argocd", "sub": "viewer", "iat": 1_798_907_728.5, "jti": "lg-one"}));
    assert_eq!(accounts(&[declared], &[listed]).check(&Bearer::local(&old, &key()).unwrap()), Ok(()));
}

#[test]
fn a_token_counts_only_unchanged_and_in_its_time() {
    let token = Grant::Project("team", "ci").issue(&key(), &JwtToken { iat: NOW, exp: NOW + 10, id: "a".into() });
    let bearer = Bearer::local(&token, &key()).unwrap();
    assert_eq!(bearer.kind, Kind::Project { project: "team".into(), role: "ci".into() });
    let times = [NOW - 61, NOW - 5, NOW + 9, NOW + 10].map(|now| bearer.check_time(now));
    assert_eq!(times, [Err(Refused::Early), Ok(()), Ok(()), Err(Refused::Expired)]);

    let parts = |token: &str| token.split('.').map(String::from).collect::<Vec<_>>();
    let (ours, theirs) = (parts(&token), parts(THEIR_TOKEN));
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", ours[1]);
    for forged in [format!("{}.{}.{}", ours[0], theirs[1], ours[2]), unsigned, format!("{token}.x"), "..".into()] {
        assert!(Bearer::local(&forged, &key()).is_err(), "{forged}");
    }
    assert_eq!(Bearer::local(&token, &key().derive("x").unwrap()).err(), Some(Refused::Signature));
    assert!(Key::new(b"").is_none());
}

#[test]
fn only_an_accounts_own_password_is_right() {
    let hash = bcrypt::hash("the password", 4).unwrap();
    let stored = [("admin.password", &*format!("{hash}\n")), ("accounts.b.password", "plain")];
    let accounts = accounts(&[("accounts.a", "login"), ("accounts.b", "login")], &stored);
    assert!(accounts.verify(Some("admin"), "the password"));
    for (name, password) in
        [("admin", "other"), ("a", "the password"), ("a", ""), ("b", "plain"), ("absent", "the password")]
    {
        assert!(!accounts.verify(Some(name), password), "{name}");
    }
    assert!(!accounts.verify(None, "the password"));
    assert_eq!(accounts.problems.iter().map(|it| &*it.key).collect::<Vec<_>>(), ["accounts.b.password"]);
    assert!(hash_password("a", [1; 16]).unwrap().starts_with("$2a$10$"));
    assert_eq!(hash_password(&"a".repeat(73), [1; 16]), None);
}

#[test]
fn failures_lock_an_account_for_a_time_whatever_other_names_are_tried() {
    let (accounts, mut attempts) = (accounts(&[], &[]), Attempts::new(3, 300));
    [false, false, true, false, false].into_iter().for_each(|it| attempts.record(&accounts, "admin", it, NOW));
    assert!(!attempts.is_locked("admin", NOW));
    attempts.record(&accounts, "admin", false, NOW);
    (0..20_000).for_each(|number| attempts.record(&accounts, &number.to_string(), false, NOW));
    assert!(attempts.is_locked("admin", NOW + 300) && !attempts.is_locked("admin", NOW + 301));
}

#[test]
fn the_list_of_logouts_is_bounded_and_forgets_nothing_that_is_still_valid() {
    let session = |name: &str, age: i64| user(name, json!({"iat": NOW - age}));
    let (mut revoked, sessions) = (Revoked::default(), Vec::from_iter((0..400).map(|at| session("ann", 1000 - at))));
    sessions.iter().for_each(|it| revoked.add(it, NOW));
    assert!(sessions.iter().all(|it| revoked.contains(it)));
    assert!(!revoked.contains(&session("ann", 0)) && !revoked.contains(&session("bob", 2000)));
    assert_eq!(json!(revoked)["sessions"].as_object().unwrap().len(), 256);

    let entries = (0..4096).map(|at| (format!("{at}.x"), json!([NOW - 9000 + at, NOW + 3600])));
    let mut full: Revoked = serde_json::from_value(json!({"sessions": serde_json::Map::from_iter(entries)})).unwrap();
    full.add(&session("bob", 0), NOW);
    assert!(
        full.contains(&session("bob", 0))
            && full.contains(&session("any", 9000))
            && !full.contains(&session("any", 8999))
    );
    full.add(&user("late", json!({"exp": NOW + 9999})), NOW + 3600);
    assert!(json!(full).to_string().len() < 150);
}

#[test]
fn a_long_token_is_split_into_cookies_and_joined_again() {
    for length in [1, 3800, 3801, 20_000] {
        let token = String::from_iter(('a'..='z').cycle().take(length));
        let header = String::from_iter(
            cookies::split(&token).unwrap().iter().rev().map(|(name, value)| format!("{name}={value}; ")),
        );
        let parts = Vec::from_iter(cookies::parse(&header));
        assert_eq!(cookies::join(&parts), Some(token));
        assert_eq!(cookies::join(&parts[1..]), None);
    }
    assert_eq!(cookies::join(&[("argocd.token", "2:ab"), ("argocd.token-1", "c")]).unwrap(), "abc");
    assert_eq!(cookies::join(&[("argocd.token", "99999999999:a")]), None);
    assert_eq!(cookies::split(&"a".repeat(100_000)), None);
}
