//! The clients of this process, one for each bucket, and the threads that serve their connections.

use std::collections::BTreeMap;
use std::io;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use http::{Method, Request};
use object_store::aws::{AmazonS3, AwsAuthorizer};
use object_store::client::{HttpClient, HttpConnector, HttpRequestBody, ReqwestConnector};
use object_store::path::Path;
use object_store::signer::Signer;
use serde::de::DeserializeOwned;
use tokio::runtime::{Builder, Runtime};

use crate::Location;
use crate::failure::{BRIEF, Failure, KEY_RULE, LENGTHY, retrying};
use crate::settings::{Configuration, no_credentials};

/// These threads only copy and decrypt, so a few serve many workers.
const MOST_THREADS: usize = 4;

pub(crate) struct Bucket {
    pub store: AmazonS3,
    pub runtime: &'static Runtime,
    /// For the two requests that `object_store` does not offer.
    http: HttpClient,
    region: String,
    is_signed: bool,
}

impl Bucket {
    pub fn of(location: &Location) -> io::Result<&'static Self> {
        static BUCKETS: Mutex<BTreeMap<String, &Bucket>> = Mutex::new(BTreeMap::new());
        static RUNTIME: LazyLock<io::Result<(u32, Runtime)>> = LazyLock::new(|| {
            #[allow(
                deprecated,
                reason = "it only lacks post-quantum key exchange, which S3 does not require"
            )]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let threads = std::thread::available_parallelism()?.get().min(MOST_THREADS);
            Ok((
                std::process::id(),
                Builder::new_multi_thread().worker_threads(threads).enable_all().build()?,
            ))
        });
        let (process, runtime) =
            RUNTIME.as_ref().map_err(|cause| io::Error::other(format!("cannot start threads: {cause}")))?;
        assert_eq!(*process, std::process::id(), "a process has called S3 and then forked");
        let mut buckets = BUCKETS.lock().unwrap_or_else(PoisonError::into_inner);
        if !buckets.contains_key(&location.bucket) {
            buckets
                .insert(location.bucket.clone(), Box::leak(Self::connect(&location.bucket, runtime)?.into()));
        }
        Ok(buckets[&location.bucket])
    }

    fn connect(name: &str, runtime: &'static Runtime) -> io::Result<Self> {
        let Configuration { builder, client, region, is_signed } = Configuration::of(name)?;
        let (store, http) = (builder.build()?, ReqwestConnector::default().connect(&client)?);
        // Where no role is to be had, the usual retries would only keep the user waiting.
        let fetch = || runtime.block_on(store.credentials().get_credential()).map_err(Failure::from);
        if is_signed && let Err(Failure(cause)) = fetch().or_else(|_| fetch()) {
            return Err(no_credentials(&format!(", and when a role's were asked for, {cause}")));
        }
        Ok(Self { store, runtime, http, region, is_signed })
    }

    /// Waits for a request, with its retries.
    pub fn call<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        request: impl FnMut() -> F,
    ) -> io::Result<T> {
        self.runtime.block_on(retrying(BRIEF, request))
    }

    /// The same for one that may rightly take minutes.
    pub fn lengthy_call<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        request: impl FnMut() -> F,
    ) -> io::Result<T> {
        self.runtime.block_on(retrying(LENGTHY, request))
    }

    /// The URL at which the server has `path`.
    pub async fn url(&self, path: &Path) -> Result<url::Url, Failure> {
        let mut url = self.store.signed_url(Method::GET, path, Duration::from_secs(1)).await?;
        url.set_query(None);
        Ok(url)
    }

    /// Signs and sends a request with no body, and reads the XML of its response.
    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: url::Url,
        headers: &[(&str, String)],
    ) -> Result<T, Failure> {
        let request = Request::builder().method(method).uri(url.as_str()).header("content-length", "0");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let mut request = request.body(HttpRequestBody::empty()).map_err(io::Error::other)?;
        if self.is_signed {
            let credential = self.store.credentials().get_credential().await?;
            AwsAuthorizer::new(&credential, "s3", &self.region).try_authorize(&mut request, None)?;
        }
        let (head, body) = self.http.execute(request).await?.into_parts();
        let body = body.bytes().await?;
        let body = String::from_utf8_lossy(&body);
        // A copy that fails late has already sent the status 200.
        let parsed = (head.status.is_success() && !body.contains("<Error>"))
            .then(|| quick_xml::de::from_str(&body).ok());
        parsed.flatten().ok_or_else(|| Failure::of_response(head.status.as_u16(), &body))
    }
}

impl Location {
    /// Its bucket's client, and its key as that takes it.
    pub(crate) fn reach(&self) -> io::Result<(&'static Bucket, Path)> {
        let path = Path::parse(&self.key).map_err(|_| io::Error::other(KEY_RULE))?;
        Ok((Bucket::of(self)?, path))
    }
}
