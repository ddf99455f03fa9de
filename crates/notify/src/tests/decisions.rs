use serde_json::{Value, json};

use super::{TOKEN, application, catalog};
use crate::ledger::Ledger;
use crate::subscriptions::{Receiver, Subscriptions};
use crate::wording::Message;

#[test]
fn keys_are_those_that_argo_cd_writes() {
    let catalog = catalog("trigger.t: '[{when: \"false\"}, {when: true}]'", &[]);
    let receiver = Receiver { service: "slack".into(), recipient: "ops".into() };
    let condition = &catalog.trigger("t").unwrap()[1];
    assert_eq!(condition.key("t", "", &receiver), "t:[1].X_5TO4MPCKAyY0ipFgr6_IraRNs:slack:ops");
    assert_eq!(condition.key("t", "abc", &receiver), "abc:t:[1].X_5TO4MPCKAyY0ipFgr6_IraRNs:slack:ops");
}

#[test]
fn subscriptions_come_from_the_application_its_project_and_the_config_map() {
    let catalog = catalog(
        "
service.slack: {token: $token}
service.webhook.ci: {url: 'http://127.0.0.1'}
defaultTriggers: [on-created]
defaultTriggers.ci: [on-deleted]
subscriptions:
  - {recipients: ['slack:gold', ci], triggers: [on-deployed], selector: 'tier in (gold),!test'}
  - {recipients: ['slack:silver'], selector: tier=silver}
  - {recipients: ['slack:all']}",
        &[],
    );
    let mut app = application(&["slack= a ; b;", "ci", "on-deployed.slack=gold", "on-x.slack=a", "on-created.sms=1"]);
    app["metadata"]["annotations"]["notifications.argoproj.io/subscriptions"] =
        "- trigger: [on-sync-failed]\n  destinations: [{service: slack, recipients: [c]}]".into();
    let found = Subscriptions::of(&catalog, &app, &application(&["on-sync-failed.ci"]));
    let receivers =
        found.by_trigger.iter().map(|(trigger, all)| (trigger, Value::from_iter(all.iter().map(Receiver::to_string))));
    let expected = json!({"on-created": ["slack:a", "slack:all", "slack:b"], "on-deleted": ["ci"],
        "on-deployed": ["ci", "slack:gold"], "on-sync-failed": ["ci", "slack:c"]});
    assert_eq!(Value::from_iter(receivers), expected);
    let problems = Vec::from_iter(found.problems.iter().map(|it| it.split(';').next().unwrap()));
    assert_eq!(problems, ["there is no service sms", "there is no trigger on-x"]);

    let global = Subscriptions::of(&catalog, &application(&[]), &Value::Null).by_trigger.values().flatten().count();
    for (pairs, problems) in [(200, 0), (201, 1), (5000, 1)] {
        let many = format!("on-created.slack={}", String::from_iter((global..pairs).map(|n| format!("{n};"))));
        let found = Subscriptions::of(&catalog, &application(&[&many]), &Value::Null);
        assert_eq!((found.by_trigger.values().flatten().count(), found.problems.len()), (200, problems));
    }
}

#[test]
fn each_broken_key_is_named_and_breaks_nothing_else() {
    let catalog = catalog(
        r#"
service.pagerduty: {token: $token}
service.slack: {token: $absent}
service.webhook.ci: {url: 'http://127.0.0.1/$token', retryMax: 3}
subscriptions: "recipients: [ci]"
template.a: {message: fine, slack: {blocks: "{{ if }}"}, github: {deployment: {state: success}}}
template.b: "message: [unclosed"
trigger.on-created: [{when: "app.x = 1"}]
trigger.t: [{when: "true", send: [a, c], onceper: x}]
tigger.u: []"#,
        &[],
    );
    let expected = [
        "service.pagerduty: the type pagerduty is not supported",
        "service.slack: token refers to a key that the Secret lacks",
        "service.slack: argocd-notifications-secret has no key absent",
        "service.webhook.ci: retryMax is not used",
        "subscriptions: must be a list of maps",
        "template.a: slack.blocks: line 1, column 7",
        "template.a: github.deployment is not supported",
        "template.b: ",
        "tigger.u: is not a key",
        "trigger.on-created: when: line 1, column 7: write == to compare",
        "trigger.t: onceper is not used",
        "trigger.t: there is no template c",
    ];
    assert_eq!(catalog.problems().len(), expected.len(), "{:#?}", catalog.problems());
    for (problem, start) in catalog.problems().iter().zip(expected) {
        assert!(problem.starts_with(start) && !problem.contains(TOKEN), "{problem}");
    }
    assert!(catalog.service("ci").is_ok() && catalog.template("a").is_ok() && catalog.trigger("on-created").is_err());
}

#[test]
fn every_built_in_template_suits_every_service_even_before_there_is_a_status() {
    let catalog = catalog(
        "
service.slack: {token: t}
service.webhook: {url: 'http://127.0.0.1'}
service.teams: {recipientUrls: {a@example.com: 'http://127.0.0.1'}}
service.teams-workflows: {recipientUrls: {a@example.com: 'http://127.0.0.1'}}
service.email: {host: 127.0.0.1, from: b@example.com}",
        &[],
    );
    let mut failing = application(&[]);
    failing["status"] = json!({"conditions": [{"message": super::AWKWARD}],
        "operationState": {"message": super::AWKWARD, "syncResult": {"revisions": ["a", "b"]}}});
    assert_eq!((catalog.trigger_names().len(), catalog.template_names().len()), (8, 8));
    for (app, url) in [(application(&[]), ""), (failing, "https://cd.example")] {
        let variables = catalog.variables(app, Value::Null, url);
        for trigger in catalog.trigger_names() {
            let send = &catalog.trigger(trigger).unwrap()[0].send;
            let message = Message::new(&catalog, send, (&variables).into()).unwrap();
            assert!(message.json("webhook.*.body").unwrap()["text"].as_str().unwrap().starts_with("shop "));
            assert!(!message.word("email.body").unwrap().contains("no value"));
            for service in catalog.service_names() {
                let receiver = Receiver { service: service.into(), recipient: "a@example.com".into() };
                let failure = catalog.service(service).unwrap().compose(&receiver, &message).err();
                assert_eq!(failure, None, "{trigger} {service}");
            }
        }
    }
}

#[test]
fn the_oldest_keys_are_forgotten_but_none_whose_condition_holds() {
    let mut ledger = Ledger::default();
    for time in 0..150 {
        ledger.begin(None);
        for key in ["created".to_owned(), format!("deployed {time}")] {
            let ticket = ledger.raise(&key, time);
            assert_eq!(ticket.is_some(), time == 0 || key != "created");
            ticket.into_iter().for_each(|ticket| ledger.settle(&key, ticket, true));
        }
    }
    let kept: Value = serde_json::from_str(&ledger.annotation().unwrap()).unwrap();
    assert_eq!(
        (kept.as_object().unwrap().len(), &kept["deployed 50"], &kept["deployed 51"]),
        (100, &Value::Null, &json!(51))
    );
}
