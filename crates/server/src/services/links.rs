//! Deep links: addresses in other systems, made from templates in `argocd-cm`.

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_engine::{Config, Stored};
use tiphys_object::Fields;
use tiphys_spec::{DeepLink, Destination};
use tiphys_template::{Expression, Options, Template};

use super::resources::Resource;
use super::shapes::without_zeros;
use crate::call::{Answer, Call, Handlers, handlers};

pub(super) const HANDLERS: Handlers = handlers!("application.ApplicationService":
    ListLinks => of_application,
    ListResourceLinks => of_resource,
);

/// The reply with the links under `key` that apply to `context`. One that fails is logged and left out.
pub(crate) fn of(config: &Config, key: &str, context: &Value) -> Value {
    let shown = |link: &DeepLink| {
        let url = address(link, context).inspect_err(|error| tracing::warn!(key, link.title, error, "a link fails"));
        let DeepLink { title, description, icon_class, .. } = link;
        Some(without_zeros(
            json!({"title": title, "url": url.ok()??, "description": description, "iconClass": icon_class}),
        ))
    };
    let links = config.settings.inspection.links.get(key).into_iter().flatten();
    json!({"items": links.filter_map(shown).collect::<Value>()})
}

fn address(link: &DeepLink, context: &Value) -> Result<Option<String>, Box<dyn std::error::Error>> {
    if !link.condition.trim().is_empty() && !Expression::parse(&link.condition)?.holds(context)? {
        return Ok(None);
    }
    let options = Options { now: Timestamp::now(), ..Options::default() };
    let text = Template::parse(&link.url)?.render(context, &options)?;
    let is_web = url::Url::parse(&text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if is_web { Ok(Some(text.trim().to_owned())) } else { Err("its url is not an http or https address".into()) }
}

/// The application, and what is no secret about its cluster.
fn context(config: &Config, stored: &Stored) -> Value {
    let application = stored.object();
    let destination: Destination = tiphys_spec::parse(&application["spec"]["destination"]).unwrap_or_default();
    let cluster = config.cluster(&destination).ok().map(|it| {
        let secret = config.clusters().into_iter().find(|other| other.server.trim_end_matches('/') == it.server);
        let metadata = secret.map(|secret| secret.metadata).unwrap_or_default();
        let map = |field: &str| metadata[field].as_object().cloned().unwrap_or_default();
        json!({"server": it.server, "name": it.name, "namespaces": it.namespaces, "project": it.project,
            "labels": map("labels"), "annotations": map("annotations")})
    });
    let mut context = json!({"app": application, "application": application, "cluster": cluster});
    if let Some(url) = application.annotation("argocd.argoproj.io/managed-by-url") {
        context["managedByURL"] = url.into();
    }
    context
}

async fn of_application(mut call: Call) -> Answer {
    // This one request has another name for the field.
    call.request.put(&["appNamespace"], call.request["namespace"].clone());
    let (stored, config) = (call.application("get")?, call.engine().config());
    Ok(of(&config, "application.links", &context(&config, &stored)).into())
}

async fn of_resource(call: Call) -> Answer {
    let (stored, engine) = (call.application("get")?, call.engine());
    let (resource, config) = (Resource::find_or_self(&call, &stored).await?, engine.config());
    let mut project =
        engine.client().get(&super::projects::collection(&call), stored.project()).await?.unwrap_or_default();
    project.pull(&["status"]);
    let mut context = context(&config, &stored);
    (context["resource"], context["project"]) = (resource.read().await?, project);
    Ok(of(&config, "resource.links", &context).into())
}

#[cfg(test)]
mod tests {
    use tiphys_spec::Settings;

    use super::*;

    #[test]
    fn only_web_addresses_whose_condition_holds_are_given() {
        let links = r#"
            - {title: logs, url: "https://logs.example.com/{{ .app.name | upper }}", icon.class: fa-book}
            - {title: "true", url: "http://a.example.com", if: app.name == "web", description: words}
            - {title: "false", url: "http://a.example.com", if: app.name != "web"}
            - {title: no boolean, url: "http://a.example.com", if: app.name}
            - {title: broken, url: "http://a.example.com/{{ .app"}
            - {title: script, url: "{{ .app.home }}"}"#;
        let mut config = Config::default();
        config.settings = Settings::parse(&[("application.links".into(), links.into())].into()).into();
        let context = json!({"app": {"name": "web", "home": " javascript:alert(1)"}});
        assert_eq!(
            of(&config, "application.links", &context)["items"],
            json!([{"title": "logs", "url": "https://logs.example.com/WEB", "iconClass": "fa-book"},
                {"title": "true", "url": "http://a.example.com", "description": "words"}])
        );
        assert_eq!(of(&config, "project.links", &context), json!({"items": []}));
    }
}
