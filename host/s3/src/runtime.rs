//! The threads that serve this process's connections.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

/// These threads only copy and decrypt, so a few serve many workers.
const MOST_THREADS: usize = 4;

/// The runtime of this process, which must not fork once it has one.
pub fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: LazyLock<io::Result<(u32, Runtime)>> = LazyLock::new(|| {
        #[allow(deprecated, reason = "it only lacks post-quantum key exchange, which S3 does not require")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let threads = std::thread::available_parallelism()?.get().min(MOST_THREADS);
        Ok((std::process::id(), Builder::new_multi_thread().worker_threads(threads).enable_all().build()?))
    });
    let (process, runtime) =
        RUNTIME.as_ref().map_err(|cause| io::Error::other(format!("cannot start threads: {cause}")))?;
    assert_eq!(*process, std::process::id(), "a process has called S3 and then forked");
    Ok(runtime)
}
