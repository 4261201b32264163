//! Reads AWS's environment variables into a client's configuration.

use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{Certificate, ClientOptions, RetryConfig};
use serde::{Deserialize, Serialize};

/// The variables that hold no secret, and mean the same on any machine.
const SHAREABLE: [&str; 10] = [
    "AWS_ENDPOINT",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_DEFAULT_REGION",
    "AWS_REGION",
    "AWS_VIRTUAL_HOSTED_STYLE_REQUEST",
    "AWS_SKIP_SIGNATURE",
    "AWS_EC2_METADATA_DISABLED",
    "AWS_SERVER_SIDE_ENCRYPTION",
    "AWS_SSE_KMS_KEY_ID",
];
/// Any one of these says where credentials come from, or that none are needed.
const CREDENTIAL_SOURCES: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
];
/// How long a server may be silent, and how long a whole request may take.
const SILENCE: Duration = Duration::from_secs(120);
const LONGEST_REQUEST: Duration = Duration::from_secs(900);

static ADOPTED: OnceLock<Settings> = OnceLock::new();

/// What another machine needs, apart from credentials, to reach the same buckets.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Settings(Vec<(String, String)>);

impl Settings {
    /// Those of this process. An endpoint with a password in it is left out.
    pub fn current() -> Self {
        let values = SHAREABLE.iter().filter_map(|name| Some((name.to_string(), variable(name)?)));
        Self(values.filter(|(_, value)| !value.contains('@')).collect())
    }
}

/// Uses another machine's settings wherever this process has none of its own.
pub fn adopt_settings(settings: Settings) {
    let _ = ADOPTED.set(settings);
}

fn variable(name: &str) -> Option<String> {
    let adopted = || Some(ADOPTED.get()?.0.iter().find(|(known, _)| known == name)?.1.clone());
    std::env::var(name).ok().filter(|value| !value.is_empty()).or_else(adopted)
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

pub(crate) fn no_credentials(why: &str) -> io::Error {
    io::Error::other(format!(
        "there are no credentials{why}: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, as `aws configure \
         export-credentials --format env` prints them, or AWS_SKIP_SIGNATURE=true for a public bucket"
    ))
}

/// How to reach one bucket.
pub(crate) struct Configuration {
    pub builder: AmazonS3Builder,
    pub client: ClientOptions,
    pub region: String,
    pub is_signed: bool,
}

impl Configuration {
    pub fn of(bucket: &str) -> io::Result<Self> {
        let endpoint =
            ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].into_iter().find_map(variable);
        let is_sound = |url: &url::Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let wrong = || {
            io::Error::other("AWS_ENDPOINT_URL must be http://HOST or https://HOST, with no user or password")
        };
        let url = endpoint
            .as_ref()
            .map(|text| url::Url::parse(text).ok().filter(is_sound).ok_or_else(wrong))
            .transpose()?;
        let is_signed = !is_on("AWS_SKIP_SIGNATURE");
        // A machine's own role is for AWS, and is not offered to any other server.
        let is_aws =
            url.as_ref().is_none_or(|url| url.domain().is_some_and(|host| host.ends_with(".amazonaws.com")));
        let has_source = CREDENTIAL_SOURCES.into_iter().any(|name| variable(name).is_some());
        if is_signed
            && !has_source
            && (!is_aws || is_on("AWS_EC2_METADATA_DISABLED") || variable("AWS_PROFILE").is_some())
        {
            return Err(no_credentials(""));
        }
        let is_plain = url.is_some_and(|url| url.scheme() == "http");
        let mut client = ClientOptions::new()
            .with_allow_http(is_plain)
            .with_read_timeout(SILENCE)
            .with_timeout(LONGEST_REQUEST);
        if is_plain && variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_none() {
            client = client.with_no_system_certificates(true);
        } else if let Some(path) = variable("AWS_CA_BUNDLE") {
            let certificates = std::fs::read(&path).and_then(|text| Ok(Certificate::from_pem_bundle(&text)?));
            let certificates = certificates
                .map_err(|cause| io::Error::other(format!("cannot read AWS_CA_BUNDLE, {path}: {cause}")))?;
            client = certificates.into_iter().fold(client, ClientOptions::with_root_certificate);
        }
        let mut builder = AmazonS3Builder::new();
        let names = std::env::vars_os()
            .filter_map(|(name, _)| name.into_string().ok())
            .chain(SHAREABLE.map(String::from));
        for name in names.filter(|name| name.starts_with("AWS_")) {
            if let (Ok(key), Some(value)) =
                (name.to_ascii_lowercase().parse::<AmazonS3ConfigKey>(), variable(&name))
            {
                builder = builder.with_config(key, value);
            }
        }
        let region = variable("AWS_REGION")
            .or_else(|| variable("AWS_DEFAULT_REGION"))
            .unwrap_or_else(|| "us-east-1".into());
        builder = endpoint.into_iter().fold(builder, AmazonS3Builder::with_endpoint);
        // This package retries, since it also covers a response that is cut short.
        let builder = builder.with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() });
        let builder = builder
            .with_disable_bulk_delete(true)
            .with_bucket_name(bucket)
            .with_region(&region)
            .with_client_options(client.clone());
        Ok(Self { builder, client, region, is_signed })
    }
}
