//! What the task runner shares with the report, which it builds only once MKL is in place.

use std::path::{Path, PathBuf};

/// The options of `cargo xtask report`.
#[derive(Clone, Debug, clap::Parser)]
pub struct ReportOptions {
    /// Use fewer and smaller problems, to finish in under a minute
    #[arg(long)]
    pub quick: bool,

    /// Compare the backends on this CSV file instead of the built-in problems
    #[arg(long, value_name = "FILE", requires = "target")]
    pub data: Option<PathBuf>,

    /// The column of FILE to predict from all the others
    #[arg(long, value_name = "COLUMN", requires = "data", allow_hyphen_values = true)]
    pub target: Option<String>,

    /// Leave out rows of FILE that have an empty, NA or NaN cell
    #[arg(long, requires = "data")]
    pub drop_missing: bool,

    /// Time only the tasks whose name holds TEXT, such as "lasso"; "" is all of them
    #[arg(long, value_name = "TEXT", conflicts_with = "data")]
    pub tasks: Option<String>,

    /// Draw the tasks' shapes from this seed, rather than from a fresh one
    #[arg(long, conflicts_with = "data")]
    pub seed: Option<u64>,

    /// Add other regression crates, and Python's libraries from a virtual environment under target/
    #[arg(long)]
    pub peers: bool,
}

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the checkout")
}

/// The Python interpreter on the path.
pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// The static MKL under `folder`, if it holds one.
pub fn find_mkl(folder: &Path) -> Option<intel_mkl_tool::Library> {
    intel_mkl_tool::Library::seek_directory("mkl-static-lp64-seq".parse().ok()?, folder).ok()?
}

/// Where MKL is expected: `MKLROOT`, which Cargo points into the checkout unless it is set.
pub fn mkl_root() -> PathBuf {
    std::env::var_os("MKLROOT").map_or_else(|| root().join(".mkl"), PathBuf::from)
}
