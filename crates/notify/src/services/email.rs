//! Mail over SMTP.

use std::net::IpAddr;

use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::transport::smtp::{Error, SMTP_PORT, SUBMISSIONS_PORT};
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use tiphys_spec::Trust;
use tiphys_template::Format;

use super::Service;
use crate::catalog::text;
use crate::failure::{Failure, Result};
use crate::wording::Message;

pub fn compose(service: &Service, recipient: &str, message: &Message<'_>) -> Result<lettre::Message> {
    let (format, content_type) = match service.flag("html") {
        true => (Format::Html, ContentType::TEXT_HTML),
        false => (Format::Text, ContentType::TEXT_PLAIN),
    };
    let subject = message.word("email.subject")?;
    let subject = Vec::from_iter(subject.split(char::is_control).filter(|line| !line.is_empty())).join(" ");
    let from: Mailbox = service.text("from").parse().map_err(|_| "from is not a mail address")?;
    let to = recipient.parse().map_err(|_| "the recipient is not one mail address; separate several with ;")?;
    // Some servers refuse mail without an id.
    let id = format!("<{:032x}@{}>", fastrand::u128(..), from.email.domain());
    let mail = lettre::Message::builder().from(from).to(to).subject(subject).message_id(Some(id)).header(content_type);
    let body = message.first(&["email.body", "message"], format)?;
    mail.body(body).map_err(|error| error.to_string().into())
}

pub async fn send(service: &Service, trust: &Trust, mail: lettre::Message) -> Result<()> {
    let host = service.text("host");
    #[cfg(test)]
    assert_eq!(host, "127.0.0.1", "tests stay on loopback");
    let port = Some(service.text("port")).filter(|port| !port.is_empty());
    let port = port.map_or(Ok(SMTP_PORT), |port| port.parse()).map_err(|_| "port is not a number")?;
    let login = Some(service.text("username")).filter(|name| !name.is_empty());
    let login = login.map(|name| Credentials::new(name, text(&service.settings["password"])));

    let insecure = service.flag("insecure_skip_verify");
    let mut tls = TlsParameters::builder(host.clone()).dangerous_accept_invalid_certs(insecure);
    if let Some(pem) = trust.authorities.get(&host.to_lowercase()) {
        tls = tls.add_root_certificate(Certificate::from_pem(pem.as_bytes()).map_err(failure)?);
    }
    let tls = tls.build_rustls().map_err(failure)?;
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    let tls = match () {
        () if port == SUBMISSIONS_PORT || service.flag("tls") => Tls::Wrapper(tls),
        // A password never crosses a network in clear.
        () if login.is_some() && !is_local => Tls::Required(tls),
        () => Tls::Opportunistic(tls),
    };
    let transport = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(host).port(port).tls(tls);
    let transport = login.into_iter().fold(transport, |transport, login| transport.credentials(login));
    transport.build::<Tokio1Executor>().send(mail).await.map(drop).map_err(failure)
}

fn failure(error: Error) -> Failure {
    Failure::new(format!("SMTP: {:.300}", error.to_string()), !error.is_permanent() && !error.is_client())
}
