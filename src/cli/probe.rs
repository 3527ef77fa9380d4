//! The dry runs by which a command reaches a replica through the API server, and how their answers are read.

use anyhow::{Result, bail};
use serde_json::json;

use crate::cluster::api::{Api, Reply};
use crate::formats::text::prose;
use crate::model::{ObjectKey, names};
use crate::server::webhook::{Inquiry, Report};
use crate::state::pause::config_maps;

/// What came of a dry-run delete of the canary.
#[derive(Debug, PartialEq, Eq)]
pub enum Probe {
    Answered {
        report: Report,
        /// The first sentence of the denial, in a mode that denies.
        denial: Option<String>,
    },
    /// The delete would have gone through, and no replica was called.
    Unanswered,
    /// The API server could not call the webhook. This is its message.
    CallFailed(String),
}

impl Probe {
    pub async fn send(api: &Api, canary: &ObjectKey) -> Result<Self> {
        let url = format!("{}?dryRun=All", config_maps(canary.namespace()).path_of(canary.name()));
        Self::from_reply(api.call(http::Request::delete(url), Vec::new()).await?, canary)
    }

    fn from_reply(reply: Reply, canary: &ObjectKey) -> Result<Self> {
        let report = warnings(&reply).iter().find_map(|text| Report::from_warning(text)).transpose()?;
        let refusal = reply.success().err().map(|error| error.to_string());
        match (report, refusal) {
            (Some(report), refusal) => {
                // The rest of a denial says how to get around it, which nobody should do for the canary.
                let denial = refusal.as_deref().and_then(denial_in).map(|text| first_sentence(text).to_owned());
                Ok(Self::Answered { report, denial })
            }
            (None, None) => Ok(Self::Unanswered),
            (None, Some(why)) if why.contains("failed calling webhook") && why.contains(".gcguard.dev") => {
                Ok(Self::CallFailed(why))
            }
            (None, Some(why)) => bail!("cannot try a delete of {canary}: {why}"),
        }
    }
}

/// What a replica tells whoever may create a ConfigMap in this namespace. `None` if no replica was called.
pub async fn inquire(api: &Api, namespace: &str) -> Result<Option<Inquiry>> {
    let metadata = json!({"name": "gcguard-inquiry", "labels": {names::INQUIRY: "true"}});
    let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    let url = config_maps(namespace).url(&[("dryRun", "All")]);
    let request = http::Request::post(url).header(http::header::CONTENT_TYPE, "application/json");
    let reply = api.call(request, body.to_string().into()).await?;
    let Err(refusal) = reply.success() else { return Ok(None) };
    let Some(inquiry) = Inquiry::from_refusal(&refusal.to_string()) else {
        let namespace = prose(namespace);
        bail!("cannot ask gcguard about {namespace}, which takes a dry run that creates a ConfigMap there: {refusal}");
    };
    Ok(Some(inquiry?))
}

/// The text of each warning. A header is `299 - "TEXT"`, with JSON's escapes, and a proxy may join several with commas:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/staging/src/k8s.io/apimachinery/pkg/util/net/http.go>
pub fn warnings(reply: &Reply) -> Vec<String> {
    let mut texts = Vec::new();
    for header in &reply.warnings {
        let mut rest = header.as_str();
        while let Some(start) = rest.find('"') {
            let mut strings = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<String>();
            let Some(Ok(text)) = strings.next() else { break };
            texts.push(text);
            rest = &rest[start + strings.byte_offset()..];
        }
    }
    texts
}

/// gcguard's own message within the API server's, if gcguard is who refused. The wording is from
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/errors/statuserror.go>
pub fn denial_in(refusal: &str) -> Option<&str> {
    refusal.split_once(".gcguard.dev\" denied the request: ").map(|(_, message)| message)
}

fn first_sentence(text: &str) -> &str {
    text.split_inclusive(". ").next().unwrap_or(text).trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Mode;

    const DENIED: &str = r#"admission webhook "protect.gcguard.dev" denied the request: [protected] It is. Do this."#;

    fn header(text: &str) -> String {
        format!("299 - {}", json!(text))
    }

    fn probe(warnings: &[String], refusal: Option<&str>) -> Result<Probe> {
        let status = if refusal.is_some() { http::StatusCode::FORBIDDEN } else { http::StatusCode::OK };
        let reply = Reply { status, warnings: warnings.to_vec(), body: json!({"message": refusal}).to_string() };
        Probe::from_reply(reply, &ObjectKey::new("", "ConfigMap", "gcguard", "gcguard-canary"))
    }

    fn report() -> Report {
        let paused_until = Some("2026-12-18T10:00:00Z".parse().unwrap());
        Report { version: "1.2.3".into(), mode: Mode::Warn, paused_until, is_index_fresh: true }
    }

    #[test]
    fn a_report_is_read_back_from_among_other_warnings() {
        let headers = [header("about \"[status] \""), header(&report().warning())];
        let answered = |denial: Option<&str>| Probe::Answered { report: report(), denial: denial.map(Into::into) };
        assert_eq!(probe(&headers, None).unwrap(), answered(None));
        assert_eq!(probe(&[headers.join(", ")], Some(DENIED)).unwrap(), answered(Some("[protected] It is.")));
        assert_eq!(probe(&headers[..1], None).unwrap(), Probe::Unanswered);
    }

    #[test]
    fn a_field_that_a_later_release_adds_is_ignored() {
        let warning = report().warning().replace('{', r#"{"later":1,"#);
        assert_eq!(probe(&[header(&warning)], None).unwrap(), Probe::Answered { report: report(), denial: None });
    }

    #[test]
    fn the_report_of_an_older_release_is_an_error_that_says_so_in_any_mode() {
        let headers = [header("[status] version=0.1.0 mode=audit index=fresh")];
        for refusal in [None, Some(DENIED)] {
            let error = probe(&headers, refusal).unwrap_err().to_string();
            assert!(error.starts_with("a replica answered, but it runs another release of gcguard"), "{error}");
        }
    }
}
