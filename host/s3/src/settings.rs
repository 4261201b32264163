//! Reads AWS's environment variables into a client's configuration.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::{Certificate, ClientOptions, RetryConfig, StaticCredentialProvider};
use serde::{Deserialize, Serialize};

/// The names of one setting, the strongest first.
type Names = &'static [&'static str];

const ENDPOINT: Names = &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
const REGION: Names = &["AWS_REGION", "AWS_DEFAULT_REGION"];
/// The settings that hold no secret, and mean the same on any machine.
const SHAREABLE: [Names; 6] = [
    ENDPOINT,
    REGION,
    &["AWS_VIRTUAL_HOSTED_STYLE_REQUEST"],
    &["AWS_SKIP_SIGNATURE"],
    &["AWS_SERVER_SIDE_ENCRYPTION"],
    &["AWS_SSE_KMS_KEY_ID"],
];
/// Each of these says where credentials come from, if all its variables are set. With none, the instance's role is asked for.
const CREDENTIAL_SOURCES: [&[&str]; 5] = [
    &["AWS_ACCESS_KEY_ID"],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    &["AWS_METADATA_ENDPOINT"],
];
/// How long a server may be silent.
const SILENCE: Duration = Duration::from_secs(120);

static ADOPTED: OnceLock<Settings> = OnceLock::new();

/// What another machine needs, apart from credentials, to reach the same buckets.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Settings(Vec<(String, String)>);

impl Settings {
    /// Those of this process. An endpoint with a password in it is left out.
    pub fn current() -> Self {
        let values =
            SHAREABLE.into_iter().flatten().filter_map(|name| Some((name.to_string(), variable(name)?)));
        Self(values.filter(|(_, value)| !value.contains('@')).collect())
    }
}

/// Uses another machine's settings wherever this process has none of its own.
pub fn adopt_settings(mut settings: Settings) {
    for names in SHAREABLE {
        if names.iter().any(|name| own_variable(name).is_some()) {
            settings.0.retain(|(name, _)| !names.contains(&name.as_str()));
        }
    }
    let _ = ADOPTED.set(settings);
}

fn own_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn variable(name: &str) -> Option<String> {
    own_variable(name).or_else(|| Some(ADOPTED.get()?.0.iter().find(|(known, _)| known == name)?.1.clone()))
}

fn setting(names: Names) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}

fn has_credential_source(is_set: impl Fn(&str) -> bool) -> bool {
    CREDENTIAL_SOURCES.into_iter().any(|names| names.iter().all(|name| is_set(name)))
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
        let endpoint = setting(ENDPOINT);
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
        let has_source = has_credential_source(|name| variable(name).is_some());
        if is_signed
            && !has_source
            && (!is_aws || is_on("AWS_EC2_METADATA_DISABLED") || variable("AWS_PROFILE").is_some())
        {
            return Err(no_credentials(""));
        }
        let is_plain = url.is_some_and(|url| url.scheme() == "http");
        let mut client =
            ClientOptions::new().with_allow_http(is_plain).with_read_timeout(SILENCE).with_timeout_disabled();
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
            .chain(SHAREABLE.into_iter().flatten().map(ToString::to_string));
        for name in names.filter(|name| name.starts_with("AWS_")) {
            if let (Ok(key), Some(value)) =
                (name.to_ascii_lowercase().parse::<AmazonS3ConfigKey>(), variable(&name))
            {
                builder = builder.with_config(key, value);
            }
        }
        let region = setting(REGION).unwrap_or_else(|| "us-east-1".into());
        builder = endpoint.into_iter().fold(builder, AmazonS3Builder::with_endpoint);
        if !is_signed {
            // Making a URL takes credentials, even where none are sent, and must not go looking for a role.
            let none = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
            builder = builder.with_credentials(Arc::new(StaticCredentialProvider::new(none)));
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_source_of_credentials_is_none() {
        let has = |set: &[&str]| has_credential_source(|name| set.contains(&name));
        assert!(has(&["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"]));
        assert!(!has(&["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"]));
    }
}
