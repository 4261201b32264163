//! The clients of this process, one for each bucket.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method, Request, Response};
use md5::{Digest, Md5};
use object_store::aws::{
    AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, AwsAuthorizer, AwsCredential, AwsCredentialProvider,
};
use object_store::client::HttpRequestBody;
use object_store::path::Path;
use object_store::signer::Signer;
use object_store::{ClientOptions, RetryConfig, StaticCredentialProvider};
use tokio::runtime::Runtime;

use crate::credentials::Credentials;
use crate::failure::{BRIEF, Failure, KEY_RULE, LENGTHY, retrying};
use crate::runtime::runtime;
use crate::transport::Transport;
use crate::{Location, Settings};

/// How the headers start that give the key of SSE-C: for the object at hand, and for the source of a copy.
pub(crate) const OWN_KEY: &str = "x-amz-server-side-encryption-customer";
pub(crate) const SOURCE_KEY: &str = "x-amz-copy-source-server-side-encryption-customer";

pub(crate) struct Bucket {
    pub store: AmazonS3,
    /// A client that sends the key of SSE-C in every request. Completing an upload needs that if its parts have
    /// checksums.
    pub completer: AmazonS3,
    pub runtime: &'static Runtime,
    account: &'static Account,
    region: String,
}

/// What all buckets share.
struct Account {
    settings: Settings,
    transport: Transport,
    credentials: AwsCredentialProvider,
}

impl Account {
    fn load() -> io::Result<Self> {
        let settings = Settings::load()?;
        let credentials: AwsCredentialProvider = if settings.is_on("AWS_SKIP_SIGNATURE") {
            // Making a URL takes credentials, even where none are sent, and must not go looking for a role.
            let none = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
            Arc::new(StaticCredentialProvider::new(none))
        } else {
            Arc::new(Credentials::new(settings.clone()))
        };
        Ok(Self { transport: Transport::new(&settings)?, settings, credentials })
    }

    /// The headers with this `start` that give the key of SSE-C. There are none for any other encryption.
    fn customer_key(&self, start: &str) -> io::Result<HeaderMap> {
        let is_used = self.settings.get("AWS_SERVER_SIDE_ENCRYPTION") == Some("sse-c");
        let Some(key) = self.settings.get("AWS_SSE_CUSTOMER_KEY_BASE64").filter(|_| is_used) else {
            return Ok(HeaderMap::new());
        };
        let wrong = || io::Error::other("AWS_SSE_CUSTOMER_KEY_BASE64 is not Base64");
        let digest = BASE64_STANDARD.encode(Md5::digest(BASE64_STANDARD.decode(key).map_err(|_| wrong())?));
        let header = |(end, value): (&str, &str)| {
            Some((HeaderName::try_from(format!("{start}-{end}")).ok()?, value.parse().ok()?))
        };
        let headers = [("algorithm", "AES256"), ("key", key), ("key-md5", &digest)];
        headers.into_iter().map(header).collect::<Option<_>>().ok_or_else(wrong)
    }

    fn builder(&self, bucket: &str, region: &str) -> io::Result<AmazonS3Builder> {
        let mut builder = (self.settings.of_object_store())
            .fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value));
        if let Some(mut url) = self.settings.endpoint()? {
            // `object_store` takes a virtual host as it is given. An address can have no bucket in front of it.
            let domain = url.domain().filter(|_| self.settings.is_on("AWS_VIRTUAL_HOSTED_STYLE_REQUEST"));
            let host = domain.map(|domain| format!("{bucket}.{domain}"));
            if let Some(host) = &host {
                url.set_host(Some(host)).map_err(io::Error::other)?;
            }
            builder = builder
                .with_virtual_hosted_style_request(host.is_some())
                .with_config(AmazonS3ConfigKey::S3Endpoint, url.as_str().trim_end_matches('/'));
        }
        // This package retries, since it also covers a response that is cut short.
        Ok(builder
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_disable_bulk_delete(true)
            .with_bucket_name(bucket)
            .with_region(region)
            .with_credentials(self.credentials.clone())
            .with_http_connector(self.transport.clone()))
    }
}

impl Bucket {
    pub fn of(location: &Location) -> io::Result<&'static Self> {
        static KNOWN: Mutex<(Option<&Account>, BTreeMap<String, &Bucket>)> =
            Mutex::new((None, BTreeMap::new()));
        let runtime = runtime()?;
        let (account, buckets) = &mut *KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let account = match account {
            Some(account) => *account,
            none => *none.insert(Box::leak(Account::load()?.into())),
        };
        if !buckets.contains_key(&location.bucket) {
            let bucket = Self::connect(&location.bucket, account, runtime)?;
            buckets.insert(location.bucket.clone(), Box::leak(bucket.into()));
        }
        Ok(buckets[&location.bucket])
    }

    fn connect(name: &str, account: &'static Account, runtime: &'static Runtime) -> io::Result<Self> {
        let in_region = |region: &str| -> io::Result<Self> {
            let builder = account.builder(name, region)?;
            let with_key = ClientOptions::new().with_default_headers(account.customer_key(OWN_KEY)?);
            let completer = builder.clone().with_client_options(with_key).build()?;
            Ok(Self { store: builder.build()?, completer, runtime, account, region: region.into() })
        };
        // Signing in may wait for the user, so it comes before the requests, whose time is limited.
        runtime.block_on(account.credentials.get_credential()).map_err(|cause| Failure::from(cause).0)?;
        let bucket = in_region(account.settings.region())?;
        match bucket.call(|| bucket.true_region())? {
            Some(region) if region != bucket.region => in_region(&region),
            _ => Ok(bucket),
        }
    }

    /// The bucket's region, which AWS names even in a refusal.
    async fn true_region(&self) -> Result<Option<String>, Failure> {
        let response = self.exchange(Method::HEAD, self.url(&"".into()).await?, &HeaderMap::new()).await?;
        let region = response.headers().get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        // It becomes a part of a host's name.
        let is_name = |region: &&str| {
            !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        };
        let failure = Failure::of_response(response.status().as_u16(), "");
        match region.filter(is_name) {
            None if !response.status().is_success() && failure.0.kind() == ErrorKind::TimedOut => {
                Err(failure)
            }
            region => Ok(region.map(String::from)),
        }
    }

    /// Waits for a request, with its retries.
    pub fn call<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        request: impl FnMut() -> F,
    ) -> io::Result<T> {
        self.runtime.block_on(retrying(BRIEF, request))
    }

    /// Like [`call`](Self::call), for a request that may rightly take minutes.
    pub fn lengthy_call<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        request: impl FnMut() -> F,
    ) -> io::Result<T> {
        self.runtime.block_on(retrying(LENGTHY, request))
    }

    /// The headers with this `start` that give the key of SSE-C, if there is one.
    pub fn customer_key(&self, start: &str) -> io::Result<HeaderMap> {
        self.account.customer_key(start)
    }

    /// The URL at which the server has `path`.
    pub async fn url(&self, path: &Path) -> Result<url::Url, Failure> {
        let mut url = self.store.signed_url(Method::GET, path, Duration::from_secs(1)).await?;
        url.set_query(None);
        Ok(url)
    }

    /// Sends a request with no body, of a kind that `object_store` lacks or gets wrong, and gives the text of its response.
    pub async fn send(&self, method: Method, url: url::Url, headers: &HeaderMap) -> Result<String, Failure> {
        let response = self.exchange(method, url, headers).await?;
        let body = String::from_utf8_lossy(response.body());
        // A copy that fails late has already sent the status 200.
        match response.status().is_success() && !body.contains("<Error>") {
            true => Ok(body.into()),
            false => Err(Failure::of_response(response.status().as_u16(), &body)),
        }
    }

    async fn exchange(
        &self,
        method: Method,
        url: url::Url,
        headers: &HeaderMap,
    ) -> Result<Response<Bytes>, Failure> {
        let Account { settings, transport, credentials } = self.account;
        let request = Request::builder().method(method).uri(url.as_str()).header("content-length", "0");
        let mut request = request.body(HttpRequestBody::empty()).map_err(io::Error::other)?;
        request.headers_mut().extend(headers.clone());
        if !settings.is_on("AWS_SKIP_SIGNATURE") {
            AwsAuthorizer::new(&*credentials.get_credential().await?, "s3", &self.region)
                .with_request_payer(settings.is_on("AWS_REQUEST_PAYER"))
                .try_authorize(&mut request, None)?;
        }
        let (head, body) = transport.0.execute(request).await?.into_parts();
        Ok(Response::from_parts(head, body.bytes().await?))
    }
}

impl Location {
    /// Its bucket's client, and its key as that takes it.
    pub(crate) fn reach(&self) -> io::Result<(&'static Bucket, Path)> {
        let path = Path::parse(&self.key).map_err(|_| io::Error::other(KEY_RULE))?;
        Ok((Bucket::of(self)?, path))
    }
}

impl Location {
    /// Its bucket, for a library that makes its own requests.
    pub fn retrying_store(&self) -> io::Result<AmazonS3> {
        let Bucket { account, region, .. } = Bucket::of(self)?;
        Ok(account.builder(&self.bucket, region)?.with_retry(RetryConfig::default()).build()?)
    }
}
