//! Opens a table's log with `delta_kernel`, and gives its snapshots.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use delta_kernel::actions::deletion_vector::DeletionVectorDescriptor;
use delta_kernel::arrow::json::WriterBuilder;
use delta_kernel::arrow::json::writer::LineDelimited;
use delta_kernel::engine::arrow_data::EngineDataArrowExt;
use delta_kernel::scan::StatsOptions;
use delta_kernel::table_features::Operation as Access;
use delta_kernel::{Engine, KernelError, KernelResult, SnapshotRef};
use delta_kernel_default_engine::DefaultEngineBuilder;
use delta_kernel_default_engine::executor::tokio::TokioMultiThreadExecutor;
use futures_util::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::{DynObjectStore, ObjectMeta};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_s3::Location;
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::actions::{APPLICATION, DataFile};
use crate::schema::{self, Column};

/// The folder of a table's log.
pub const LOG: &str = "_delta_log";
/// How many commits follow a checkpoint, unless the table says.
const CHECKPOINT_INTERVAL: u64 = 10;

/// The name of a commit's file, from the table on.
pub fn commit_name(version: u64) -> String {
    format!("{LOG}/{version:020}.json")
}

pub struct Log {
    root: PathBuf,
    url: Url,
    store: Arc<DynObjectStore>,
    engine: Box<dyn Engine>,
}

/// What one version of a table is, apart from its files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Definition {
    pub version: u64,
    pub columns: Vec<Column>,
    pub partition_by: Vec<String>,
    /// The number of the manifest that Partita's latest commit has named.
    pub manifest: Option<i64>,
    pub(crate) protocol: Value,
    pub(crate) metadata: Value,
}

impl Definition {
    /// Whether a commit that was made for this version follows the rules of a `later` one too.
    pub fn holds_for(&self, later: &Self) -> bool {
        (&self.protocol, &self.metadata, self.manifest) == (&later.protocol, &later.metadata, later.manifest)
    }
}

pub struct Snapshot<'l> {
    log: &'l Log,
    inner: SnapshotRef,
    pub definition: Definition,
}

/// A row of the kernel's list of files.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScanRow {
    #[serde(flatten)]
    file: DataFile,
    file_constant_values: Constants,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Constants {
    partition_values: Option<std::collections::BTreeMap<String, Option<String>>>,
}

fn unreadable(root: &Path, cause: impl Display) -> Error {
    let cause = cause.to_string();
    let cause = text::printable(cause.lines().next().unwrap_or_default());
    Error::failed(format!("cannot read the Delta table {}: {cause}", text::path(root)))
}

impl Log {
    /// The log of the table in this absolute folder, or at this URL.
    pub fn open(root: &Path) -> Result<Self> {
        let (url, store): (_, Arc<DynObjectStore>) = match Location::of(root) {
            Some(location) => {
                let url = Url::parse(&location.with_key("").to_string()).ok();
                let url = url
                    .and_then(|url| url.join(&format!("/{}/", crate::actions::encoded(&location.key))).ok());
                (url, Arc::new(location.retrying_store().cannot("read", root)?))
            }
            None => {
                let real = root.canonicalize().cannot("read", root)?;
                (Url::from_directory_path(real).ok(), Arc::new(LocalFileSystem::new()))
            }
        };
        let url = url.ok_or_else(|| unreadable(root, "its path is no URL"))?;
        let executor =
            TokioMultiThreadExecutor::new(partita_s3::runtime().cannot("read", root)?.handle().clone());
        let engine = DefaultEngineBuilder::new(store.clone()).with_task_executor(executor.into()).build();
        Ok(Self { root: root.into(), url, store, engine: Box::new(engine) })
    }

    /// Runs a call of the kernel, whose Parquet reader may panic on a damaged checkpoint.
    fn call<T>(&self, call: impl FnOnce() -> KernelResult<T>) -> Result<T> {
        let answer =
            partita_parquet::catching(|| Ok(call())).map_err(|cause| unreadable(&self.root, cause))?;
        answer.map_err(|cause| unreadable(&self.root, cause.without_backtrace()))
    }

    /// This version, or else the latest.
    pub fn snapshot(&self, version: Option<u64>) -> Result<Snapshot<'_>> {
        let (inner, manifest) = self.call(|| {
            let builder = delta_kernel::Snapshot::builder_for(&self.url);
            let inner = version.into_iter().fold(builder, |builder, own| builder.at_version(own));
            let inner = inner.build(&*self.engine)?;
            inner.table_configuration().ensure_operation_supported(Access::Scan)?;
            let manifest = inner.get_app_id_version(APPLICATION, &*self.engine)?;
            Ok((inner, manifest))
        })?;
        let configuration = inner.table_configuration();
        let (protocol, metadata) =
            (serde_json::json!(configuration.protocol()), serde_json::json!(configuration.metadata()));
        let definition = Definition {
            version: inner.version(),
            columns: schema::columns(&metadata).map_err(|cause| unreadable(&self.root, cause))?,
            partition_by: configuration.logical_partition_columns().into(),
            manifest,
            protocol,
            metadata,
        };
        Ok(Snapshot { log: self, inner, definition })
    }

    /// Each object in the table's folder of a bucket, with its size and when it was written, in milliseconds.
    pub fn objects(&self, table: &Location) -> Result<Vec<(PathBuf, u64, i64)>> {
        let prefix =
            object_store::path::Path::parse(&table.key).map_err(|cause| unreadable(&self.root, cause))?;
        let described = |own: ObjectMeta| {
            (table.with_key(own.location).path(), own.size, own.last_modified.timestamp_millis())
        };
        let objects = self.store.list(Some(&prefix)).map_ok(described).try_collect();
        partita_s3::runtime()
            .cannot("list", &self.root)?
            .block_on(objects)
            .map_err(|cause| unreadable(&self.root, cause))
    }

    /// Where the file is that the log gives this `path`. A log may not point out of its table's disk or bucket.
    pub fn locate(&self, path: &str) -> Result<PathBuf> {
        let url = self.url.join(path).ok().filter(|url| url.host_str() == self.url.host_str());
        let located = url.and_then(|url| match Location::of(&self.root) {
            Some(location) => {
                let key = percent_encoding::percent_decode_str(url.path()).decode_utf8().ok()?;
                url.scheme().starts_with("s3").then(|| location.with_key(key.trim_start_matches('/')).path())
            }
            None => url.to_file_path().ok().filter(|_| url.scheme() == "file"),
        });
        located.ok_or_else(|| unreadable(&self.root, format!("its file `{path}` lies in another store")))
    }
}

impl Snapshot<'_> {
    /// Its data files, oldest first.
    pub fn files(&self) -> Result<Vec<DataFile>> {
        let mut files = self.log.call(|| {
            let scan =
                self.inner.clone().scan_builder().with_stats(StatsOptions::none()).without_row_transforms();
            let mut files = Vec::new();
            for listed in scan.build()?.scan_metadata(&*self.log.engine)? {
                let rows = listed?.scan_files.apply_selection_vector()?.try_into_record_batch()?;
                let mut writer =
                    WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
                writer.write(&rows)?;
                for row in serde_json::Deserializer::from_slice(&writer.into_inner()).into_iter() {
                    let ScanRow { file, file_constant_values: Constants { partition_values } } = row?;
                    files.push(DataFile { partition_values: partition_values.unwrap_or_default(), ..file });
                }
            }
            Ok(files)
        })?;
        files.sort_by(|a, b| (a.modification_time, &a.path).cmp(&(b.modification_time, &b.path)));
        Ok(files)
    }

    /// The indexes of the rows that a file's deletion vector removes.
    pub fn removed_rows(&self, file: &DataFile) -> Result<RoaringTreemap> {
        let Some(vector) = &file.deletion_vector else { return Ok(RoaringTreemap::new()) };
        self.log.call(|| {
            let vector = DeletionVectorDescriptor::deserialize(vector).map_err(KernelError::from)?;
            vector.read(self.log.engine.storage_handler(), &self.log.url)
        })
    }

    fn refusal(&self, reason: &str) -> Error {
        let (root, reason) = (text::path(&self.log.root), text::printable(reason));
        Error::failed(format!("cannot change the Delta table {root}: {reason}")).help("nothing was changed")
    }

    /// Refuses a table whose protocol asks more of a writer than the kernel knows.
    pub fn check_protocol(&self) -> Result<()> {
        let supported = self.inner.table_configuration().ensure_operation_supported(Access::Write);
        supported.map_err(|cause| self.refusal(&cause.without_backtrace().to_string()))
    }

    /// Refuses a table to which Partita cannot add files, or from which it cannot take rows if the change `removes` some.
    pub fn check_writable(&self, removes: bool) -> Result<()> {
        crate::features::obstacle(&self.definition, removes).map_or(Ok(()), |feature| {
            Err(self.refusal(&format!(
                "it has the feature `{feature}`, which Partita cannot honour in this change"
            )))
        })
    }

    /// Writes a checkpoint, if one is due at this version.
    pub fn checkpoint_if_due(&self) -> Result<()> {
        let interval =
            self.inner.table_properties().checkpoint_interval.map_or(CHECKPOINT_INTERVAL, u64::from);
        if self.definition.version == 0 || !self.definition.version.is_multiple_of(interval) {
            return Ok(());
        }
        self.log.call(|| self.inner.checkpoint(&*self.log.engine, None).map(drop))
    }
}
