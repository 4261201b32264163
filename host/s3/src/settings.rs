//! Finds the settings of S3: in AWS's variables, in the user's profile, and on Spark in the submitter's.

use std::collections::BTreeMap;
use std::io;
use std::sync::OnceLock;

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_types::os_shim_internal::{Env, Fs};
use aws_types::service_config::ServiceConfigKey;
use object_store::aws::AmazonS3ConfigKey;
use serde::{Deserialize, Serialize};

use crate::failure::{causes, without_controls};
use crate::runtime::runtime;
use crate::transport;

pub(crate) const ENDPOINT: &str = "AWS_ENDPOINT_URL_S3";
pub(crate) const REGION: &str = "AWS_REGION";
/// The settings that hold no secret, and mean the same on any machine.
const SHAREABLE: [&str; 9] = [
    ENDPOINT,
    REGION,
    "AWS_CHECKSUM_ALGORITHM",
    "AWS_REQUEST_PAYER",
    "AWS_SERVER_SIDE_ENCRYPTION",
    "AWS_SKIP_SIGNATURE",
    "AWS_SSE_BUCKET_KEY_ENABLED",
    "AWS_SSE_KMS_KEY_ID",
    "AWS_VIRTUAL_HOSTED_STYLE_REQUEST",
];
/// The variables from which AWS's libraries, in any language, read a secret.
pub const SECRET_VARIABLES: [&str; 10] = [
    "AWS_ACCESS_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SECRET_KEY",
    "AWS_SECURITY_TOKEN",
    "AWS_SESSION_TOKEN",
    "AWS_SSE_CUSTOMER_KEY_BASE64",
    "AWS_TOKEN",
    "SECRET_ACCESS_KEY",
];

static ADOPTED: OnceLock<Settings> = OnceLock::new();

/// Settings by the names of their variables.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// What another machine needs, apart from credentials, to reach the same buckets. An endpoint with a password in it
    /// is left out.
    pub fn shareable() -> Self {
        // A job that uses S3 has met any error already, and any other must not fail on one.
        let mut settings = Self::load().unwrap_or_default();
        settings.0.retain(|name, value| SHAREABLE.contains(&&**name) && !value.contains('@'));
        settings
    }

    /// Has this process use these settings wherever it has none of its own.
    pub fn adopt(self) {
        let _ = ADOPTED.set(self);
    }

    pub(crate) fn load() -> io::Result<Self> {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty());
        let mut own = Self(variables.collect());
        let aws = runtime()?.block_on(aws_configuration(&own))?;
        let key =
            ServiceConfigKey::builder().service_id("s3").env("AWS_ENDPOINT_URL").profile("endpoint_url");
        let key = key.build().expect("the key has all its parts");
        let is_named = own.get(ENDPOINT).or(own.get("AWS_ENDPOINT_URL")).is_some();
        let endpoints = [
            // This is `object_store`'s name for it.
            own.0.remove("AWS_ENDPOINT").filter(|_| !is_named),
            aws.service_config().and_then(|service| service.load_config(key)),
            aws.endpoint_url().map(String::from),
        ];
        let region = aws.region().map(ToString::to_string);
        // Each setting keeps one name, so that an adopted one cannot win under another.
        own.0.retain(|name, _| !["AWS_ENDPOINT_URL", ENDPOINT, "AWS_DEFAULT_REGION"].contains(&&**name));
        let endpoint = endpoints.into_iter().flatten().find(|endpoint| !endpoint.is_empty());
        own.0.extend(endpoint.map(|endpoint| (ENDPOINT.into(), endpoint)));
        own.0.extend(region.filter(|region| !region.is_empty()).map(|region| (REGION.into(), region)));
        let mut settings = ADOPTED.get().cloned().unwrap_or_default();
        settings.0.extend(own.0);
        Ok(settings)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Whether a switch is on, in any spelling that `object_store` takes.
    pub(crate) fn is_on(&self, name: &str) -> bool {
        let on = ["1", "true", "on", "yes", "y", "requester"];
        self.get(name).is_some_and(|value| on.iter().any(|word| value.eq_ignore_ascii_case(word)))
    }

    /// The profile that the user has named.
    pub(crate) fn profile(&self) -> Option<&str> {
        self.get("AWS_PROFILE").or(self.get("AWS_DEFAULT_PROFILE"))
    }

    /// The region to start from. A bucket's server may name another.
    pub(crate) fn region(&self) -> &str {
        self.get(REGION).unwrap_or("us-east-1")
    }

    /// The server, unless it is AWS's own.
    pub(crate) fn endpoint(&self) -> io::Result<Option<url::Url>> {
        let is_sound = |url: &url::Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let wrong = || {
            io::Error::other(
                "AWS_ENDPOINT_URL, or a profile's `endpoint_url`, must be http://HOST or https://HOST, with no user or password",
            )
        };
        self.get(ENDPOINT)
            .map(|text| url::Url::parse(text).ok().filter(is_sound).ok_or_else(wrong))
            .transpose()
    }

    /// The settings that `object_store` knows.
    pub(crate) fn of_object_store(&self) -> impl Iterator<Item = (AmazonS3ConfigKey, &str)> {
        self.0.iter().filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, &**value)))
    }
}

/// Reads the variables and the profile, and makes no request. The instance's region is not asked for, since each bucket
/// tells its own.
async fn aws_configuration(variables: &Settings) -> io::Result<SdkConfig> {
    // The loader would pass over these faults, and with them over the endpoint and the identity that the user meant.
    let wrong = |why: &str| io::Error::other(without_controls(why));
    let profiles = aws_config::profile::load(&Fs::real(), &Env::real(), &Default::default(), None).await;
    let profiles = profiles.map_err(|cause| {
        wrong(&Vec::from_iter(causes(&cause).map(ToString::to_string)).join(": ").replace('\n', " "))
    })?;
    if let Some(missing) = variables.profile().filter(|name| profiles.get_profile(name).is_none()) {
        return Err(wrong(&format!("the profile `{missing}` does not exist")));
    } else if variables.get("AWS_ACCESS_KEY_ID").is_some() != variables.get("AWS_SECRET_ACCESS_KEY").is_some()
    {
        return Err(wrong("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set"));
    }
    let profile = variables.profile().unwrap_or("default");
    let region = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new())
        .or_else(ProfileFileRegionProvider::builder().profile_name(profile).build())
        // With none at all, the loader would ask the instance after all.
        .or_else(Region::from_static(""));
    let loader =
        aws_config::defaults(BehaviorVersion::latest()).profile_name(profile).region(region).no_credentials();
    Ok(loader.http_client(transport::for_sign_in(variables.clone())).load().await)
}
