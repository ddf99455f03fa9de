//! Secrets as the API shows and edits them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{ClusterEntry, Diverted, Repositories, RepositoryEntry, SecretRecord, names, without_login};

fn stored(kind: &str, data: Value) -> SecretRecord {
    let encode = |(key, text): (&String, &Value)| (key.clone(), BASE64_STANDARD.encode(text.as_str().unwrap()));
    let data = Value::from_iter(data.as_object().unwrap().iter().map(encode));
    let metadata = json!({"name": "s", "labels": {names::SECRET_TYPE: kind, "team": "a"},
        "annotations": {names::LAST_APPLIED: "hush", names::REFRESH: "2027-01-02T03:04:05Z"}});
    SecretRecord::read(&json!({"metadata": metadata, "data": data}))
}

fn with(mut shown: Value, more: Value) -> Value {
    shown.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    shown
}

#[test]
fn secrets_get_the_names_that_argo_cd_gives_them() {
    assert_eq!(RepositoryEntry::repository("http://127.0.0.1:39491/lab/scratch.git", "cfgp").0.name, "repo-3553579897");
    assert_eq!(RepositoryEntry::template("http://127.0.0.1:39491/cfg").0.name, "creds-566764253");
    assert_eq!(ClusterEntry::new("https://127.0.0.1:54927").0.name, "cluster-127.0.0.1-1781542034");
    assert!(ClusterEntry::new("https://u:p@[FD00::1]:6443/x").0.name.starts_with("cluster-fd00--1-"));
}

#[test]
fn an_address_is_shown_without_its_login() {
    for (address, shown) in [
        ("https://token@host/a", "https://host/a"),
        ("http://u:p@ss/word@host:3128", "http://host:3128"),
        ("u:p@host:3128", "host:3128"),
        ("ssh://u:p@host/a", "ssh://host/a"),
        ("ssh://git@host:22/a", "ssh://git@host:22/a"),
        ("git@host:a/b.git", "git@host:a/b.git"),
    ] {
        assert_eq!(without_login(address), shown);
    }
}

#[test]
fn a_repository_that_is_read_and_written_back_loses_nothing() {
    let data = json!({"url": "https://host/a\n", "username": "hush", "password": "hush\n", "tlsClientCertKey": "hush",
        "proxy": "http://u:hush@proxy", "githubAppID": "Iv1.hush", "insecure": "False", "depth": "0", "later": "hush"});
    let before = RepositoryEntry(stored("repository", data));
    let shown = before.shown();
    assert_eq!(shown, json!({"repo": "https://host/a", "proxy": "http://proxy"}));
    let edit = |more, keeps| {
        let mut after = before.clone();
        after.edit(&with(shown.clone(), more), keeps).map(|()| after.differences(&before).join(" "))
    };
    assert_eq!(edit(json!({"type": "git"}), true).unwrap(), "");
    assert_eq!(edit(json!({"enableOci": true, "depth": 2}), true).unwrap(), "depth enableOCI");
    assert_eq!(edit(json!({"password": "new"}), true).unwrap(), "password");
    assert_eq!(edit(json!({"sshPrivateKey": "new"}), true).unwrap(), "password sshPrivateKey");
    assert_eq!(edit(json!({}), false).unwrap(), "githubAppID password proxy tlsClientCertKey username");
    assert_eq!(edit(json!({"proxy": "http://other"}), true), Err(Diverted("proxy")));
    assert_eq!(edit(json!({"proxy": "http://other", "password": "new"}), true), Err(Diverted("proxy")));
    assert_eq!(edit(json!({"proxy": ""}), true).unwrap(), "proxy");
}

#[test]
fn a_user_in_an_address_is_shown_only_where_it_is_no_token() {
    let edited = |url: &str, request: Value| {
        let mut entry = RepositoryEntry::repository(url, "");
        entry.edit(&request, true).unwrap();
        entry.shown()["repo"].take()
    };
    let (named, bare) = ("https://org@host/a", "https://host/a");
    assert_eq!(edited(named, json!({"repo": named, "password": "p"})), named);
    assert_eq!(edited(named, json!({"repo": named})), bare);
    assert_eq!(edited(named, json!({"repo": bare, "password": "p"})), bare);
    assert_eq!(edited("https://u:p@host/a", json!({"repo": "https://u:p@host/a", "password": "p"})), bare);
}

#[test]
fn a_template_is_not_lent_through_another_proxy() {
    let template = stored("repo-creds", json!({"url": "host/team/", "password": "hush", "proxy": "http://ours"}));
    let all = Repositories::parse([&template.object()].into_iter());
    let diverts = |url, request| {
        let mut entry = RepositoryEntry::repository(url, "");
        entry.edit(&request, false).unwrap();
        all.diverts(&entry.credentials(), url)
    };
    assert!(diverts("host/team/a", json!({"proxy": "http://other"})));
    assert!(diverts("host", json!({"proxy": "http://other", "enableOCI": true})));
    assert!(!diverts("host/team/a", json!({"proxy": "http://other", "password": "own"})));
    assert!(!diverts("host/team/a", json!({"proxy": "http://ours"})) && !diverts("host/team/a", json!({})));
    assert!(!diverts("elsewhere/team/a", json!({"proxy": "http://other"})));
}

#[test]
fn a_cluster_that_is_read_and_written_back_loses_nothing() {
    let config = json!({"BearerToken": "hush", "proxyUrl": "http://u:hush@proxy", "later": "hush",
        "execProviderConfig": {"command": "login", "args": ["hush"], "env": {"A": "hush"}},
        "tlsClientConfig": {"caData": "Y2E=", "keyData": "hush", "certData": "hush"}});
    let data = json!({"server": "https://k/", "name": "k", "namespaces": "b, a", "config": config.to_string()});
    let before = ClusterEntry(stored("cluster", data));
    let shown = before.shown();
    assert!(!shown.to_string().contains("hush"), "{shown}");
    let edit = |more, fields: &[&str]| {
        let mut after = before.clone();
        after.edit(&with(shown.clone(), more), fields, true).map(|()| after)
    };
    let all = &ClusterEntry::FIELDS;
    assert!(edit(json!({}), all).unwrap() == before);
    let renamed = edit(json!({"name": "n", "labels": {}, "config": {}}), &["name"]).unwrap();
    assert_eq!(renamed.0.differences(&before.0), ["name"]);
    assert!(!renamed.runs_another_program(Some(&before)) && renamed.runs_another_program(None));

    let relabelled = edit(json!({"labels": {names::SECRET_TYPE: "repository"}, "annotations": {}}), all).unwrap();
    let patch = json!({"metadata": {"labels": {"team": null}, "annotations": {}}, "data": {}});
    assert_eq!(relabelled.0.patch_from(&before.0), patch);

    let replaced = edit(json!({"config": {"bearerToken": "new"}}), all).unwrap().0.word("config");
    let expected =
        json!({"bearerToken": "new", "later": "hush", "tlsClientConfig": {"caData": "Y2E=", "insecure": false}});
    assert_eq!(replaced, expected.to_string());
    assert_eq!(edit(json!({"config": {"proxyUrl": "http://other"}}), all).err(), Some(Diverted("proxyUrl")));
}
