//! Finds or installs Intel MKL.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};
use xtask::{PYTHON, find_mkl, mkl_root, root};

const VERSION: &str = "2026.2.0";

/// Whether MKL can be used. In CI it must be.
pub fn set_up(sh: &Shell) -> Result<bool> {
    let in_ci =
        std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    match provide(sh) {
        Ok(()) => {
            eprintln!("Using MKL from {}", mkl_root().display());
            Ok(true)
        }
        Err(error) if in_ci => {
            Err(error.context("MKL cannot run here, and CI needs every backend"))
        }
        Err(error) => {
            eprintln!("MKL cannot run here: {error:#}\nGoing on with faer and nalgebra.");
            Ok(false)
        }
    }
}

fn provide(sh: &Shell) -> Result<()> {
    ensure!(cfg!(target_arch = "x86_64"), "it needs an x86-64 processor");
    let (folder, own) = (mkl_root(), root().join(".mkl"));
    if find_mkl(&folder).is_some() {
        return Ok(());
    }
    ensure!(
        folder == own,
        "MKLROOT is {}, which lacks mkl.h or the static libraries; correct it, or unset it to have MKL installed",
        folder.display()
    );

    eprintln!("Installing MKL {VERSION} (a 250 MB download) into {}", own.display());
    // An interrupted installation must not be mistaken for a whole one.
    let staging = root().join("target/mkl-download");
    sh.remove_path(&staging)?;
    let options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--ignore-installed"];
    cmd!(sh, "{PYTHON} -m pip install {options...} --prefix {staging} mkl-static=={VERSION} mkl-include=={VERSION}")
        .quiet()
        .run()
        .context("installing it needs Python 3 with pip, on Linux or Windows")?;
    sh.remove_path(&own)?;
    std::fs::rename(&staging, &own).context("moving it into place")?;

    // intel-mkl-src remembers having found nothing in an earlier build.
    let _in_root = sh.push_dir(root());
    for profile in ["dev", "release"] {
        cmd!(sh, "cargo clean --quiet --profile {profile} --package intel-mkl-src")
            .quiet()
            .run()?;
    }
    Ok(())
}
