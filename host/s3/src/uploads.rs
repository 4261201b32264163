//! Multipart uploads, which no reader sees until they are completed. Any process can complete or abort one.

use std::io::{self, ErrorKind};
use std::ops::Range;

use bytes::Bytes;
use http::{HeaderValue, Method};
use object_store::multipart::{MultipartStore, PartId};
use object_store::{Attribute, Attributes, GetOptions, ObjectStore};
use serde::{Deserialize, Serialize};

use crate::bucket::{OWN_KEY, SOURCE_KEY};
use crate::failure::{lasting, parsed};
use crate::objects::if_found;
use crate::{Location, Object};

/// S3's limit on the parts of one upload.
pub const MOST_PARTS: u64 = 10_000;
/// S3's limit on the bytes of one part.
pub const LARGEST_PART: u64 = 5 << 30;
/// The metadata by which an object is known to have come from an upload.
const MARK: &str = "partita-upload";

/// An upload that has been started.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Upload {
    /// Where the object will be.
    pub location: Location,
    id: String,
    /// What tells it from any other that may be completed at this place.
    pub mark: String,
    /// What the server has answered for each part, in order.
    pub parts: Vec<String>,
}

/// Read from the server's answer, and written as `object_store` writes the entry of a part that has a checksum.
#[derive(Serialize, Deserialize)]
#[serde(rename(serialize = "PartMetadata"))]
struct CopiedPart {
    #[serde(rename(deserialize = "ETag"))]
    e_tag: String,
    #[serde(rename(deserialize = "ChecksumSHA256"), skip_serializing_if = "Option::is_none")]
    checksum_sha256: Option<String>,
    #[serde(rename(deserialize = "ChecksumCRC64NVME"), skip_serializing_if = "Option::is_none")]
    checksum_crc64nvme: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Unfinished {
    #[serde(default)]
    upload: Vec<ListedUpload>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListedUpload {
    key: String,
    upload_id: String,
}

/// Text for a query or a header, in which S3 does not take a plus sign for a space.
fn percent_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

impl Upload {
    /// Starts one with no parts, and tells whether that took a retry. The server may then have started others too.
    pub fn start(location: Location, mark: &str) -> io::Result<(Self, bool)> {
        let ((bucket, path), marked) =
            (location.reach()?, Attributes::from_iter([(Attribute::Metadata(MARK.into()), mark.to_owned())]));
        let mut tries = 0;
        let id = bucket.call(|| {
            tries += 1;
            async { Ok(bucket.store.create_multipart_opts(&path, marked.clone().into()).await?) }
        })?;
        Ok((Self { location, id, mark: mark.into(), parts: Vec::new() }, tries > 1))
    }

    /// Sends the part with this index, and gives its entry of `parts`.
    pub fn send_part(&self, index: usize, bytes: Vec<u8>) -> io::Result<String> {
        let ((bucket, path), bytes) = (self.location.reach()?, Bytes::from(bytes));
        bucket.lengthy_call(|| async {
            Ok(bucket.store.put_part(&path, &self.id, index, bytes.clone().into()).await?.content_id)
        })
    }

    /// Has the server copy a part from an object in the same bucket, and gives its entry of `parts`.
    pub fn copy_part(&self, index: usize, source: &Object, bytes: Range<u64>) -> io::Result<String> {
        let ((bucket, path), (_, source_path)) = (self.location.reach()?, source.location.reach()?);
        let key = Vec::from_iter(source_path.parts().map(|part| percent_encoded(part.as_ref()))).join("/");
        let value = |text: String| HeaderValue::try_from(text).map_err(io::Error::other);
        let mut headers = bucket.customer_key(OWN_KEY)?;
        headers.extend(bucket.customer_key(SOURCE_KEY)?);
        headers.insert("x-amz-copy-source", value(format!("{}/{key}", source.location.bucket))?);
        if bytes != (0..source.size) {
            headers.insert(
                "x-amz-copy-source-range",
                value(format!("bytes={}-{}", bytes.start, bytes.end - 1))?,
            );
        }
        bucket.lengthy_call(|| async {
            let mut url = bucket.url(&path).await?;
            url.query_pairs_mut()
                .append_pair("partNumber", &(index + 1).to_string())
                .append_pair("uploadId", &self.id);
            let part: CopiedPart = parsed(&bucket.send(Method::PUT, url, &headers).await?)?;
            Ok(quick_xml::se::to_string(&part).map_err(io::Error::other)?)
        })
    }

    /// Makes the object appear, in place of any other with its key. Doing so again does no harm.
    pub fn complete(&self) -> io::Result<()> {
        let (bucket, path) = self.location.reach()?;
        let parts = || self.parts.iter().map(|part| PartId { content_id: part.clone() }).collect();
        let Err(error) = bucket.lengthy_call(|| async {
            Ok(bucket.completer.complete_multipart(&path, &self.id, parts()).await?)
        }) else {
            return Ok(());
        };
        let head = || async {
            Ok(bucket.store.get_opts(&path, GetOptions::new().with_head(true)).await?.attributes)
        };
        let found = match error.kind() {
            ErrorKind::TimedOut => None,
            _ => match bucket.call(head) {
                Err(unknown) if unknown.kind() == ErrorKind::TimedOut => return Err(unknown),
                found => found.ok(),
            },
        };
        match found.as_ref().and_then(|attributes| attributes.get(&Attribute::Metadata(MARK.into()))) {
            Some(mark) if **mark == *self.mark => Ok(()),
            _ if error.kind() == ErrorKind::NotFound => {
                Err(lasting(ErrorKind::NotFound, "its upload is gone"))
            }
            _ => Err(error),
        }
    }
}

impl Location {
    /// Aborts every unfinished upload to this very key, even one whose start was never answered.
    pub fn abort_uploads(&self) -> io::Result<()> {
        let (bucket, path) = self.reach()?;
        let unfinished: Unfinished = bucket.call(|| async {
            let mut url = bucket.url(&"".into()).await?;
            url.set_query(Some(&format!("uploads=&prefix={}", percent_encoded(&self.key))));
            parsed(&bucket.send(Method::GET, url, &Default::default()).await?)
        })?;
        for ListedUpload { upload_id, .. } in unfinished.upload.iter().filter(|upload| upload.key == self.key)
        {
            // `object_store` would send the headers of encryption, which AWS refuses here.
            if_found(bucket.call(|| async {
                let mut url = bucket.url(&path).await?;
                url.query_pairs_mut().append_pair("uploadId", upload_id);
                bucket.send(Method::DELETE, url, &Default::default()).await
            }))?;
        }
        Ok(())
    }
}
