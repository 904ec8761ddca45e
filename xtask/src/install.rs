//! Builds a fresh project outside the checkout against this library, as a stranger would.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};
use xtask::root;

const VERSION: &str = env!("CARGO_PKG_VERSION");

const SIBLINGS: [&str; 8] = [
    "linreg-core",
    "linreg-engine",
    "linreg-faer",
    "linreg-nalgebra",
    "linreg-ndarray",
    "linreg-arrow",
    "linreg-polars",
    "linreg-io",
];

/// The keys of the dependency, and the backend that they must give.
const CHOICES: [(&str, &str); 3] = [
    ("default-features = true", "faer"),
    (r#"default-features = false, features = ["nalgebra"]"#, "nalgebra"),
    (r#"default-features = false, features = ["mkl", "parallel"]"#, "ndarray+MKL"),
];

pub fn check(sh: &Shell) -> Result<()> {
    let scratch = sh.create_temp_dir()?;
    let scratch = scratch.path();
    let (url, unpacked) = (repository(sh, scratch)?, packages(sh, scratch)?);
    let path =
        |name: &str| format!("path = '{}'", unpacked.join(format!("{name}-{VERSION}")).display());
    let patches = SIBLINGS.map(|name| format!("{name} = {{ {} }}\n", path(name))).concat();

    sh.change_dir(sh.create_dir(scratch.join("stranger"))?);
    sh.write_file("src/main.rs", include_str!("../stranger/main.rs"))?;
    sh.copy_file(root().join("tests/data/diabetes.csv"), "diabetes.csv")?;
    let has_mkl = cfg!(all(target_os = "linux", target_arch = "x86_64"));
    if has_mkl {
        follow_the_readme(sh)?;
    }
    for (source, patches) in [(format!("git = '{url}'"), ""), (path("linreg"), &patches)] {
        for (keys, backend) in &CHOICES[..if has_mkl { 3 } else { 2 }] {
            eprintln!("== linreg = {{ {source}, {keys} }}");
            write_manifest(sh, &format!("{source}, {keys}"), patches)?;
            cmd!(sh, "cargo run --quiet -- {backend}").env_remove("MKLROOT").run()?;
            // A crate from a registry is listed with no source.
            let tree = cmd!(sh, "cargo tree --quiet --prefix=none").read()?;
            let stranger = tree.lines().find(|line| {
                line.starts_with("linreg") && !line.contains("(/") && !line.contains("(file:")
            });
            ensure!(stranger.is_none(), "{stranger:?} is not from this checkout");
        }
    }

    write_manifest(sh, &path("linreg"), "")?;
    let output = cmd!(sh, "cargo generate-lockfile").ignore_status().output()?;
    let is_refused =
        !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("linreg-");
    ensure!(
        is_refused,
        "without the patches, the package must not resolve to the registry's crates"
    );
    install_the_command(sh, &url, scratch)?;
    eprintln!("Every way of installing works, and none resolves to an unrelated crate.");
    Ok(())
}

/// Installs the command from a git URL, unoptimised so that it is quick, and fits a file with it.
fn install_the_command(sh: &Shell, url: &str, scratch: &Path) -> Result<()> {
    eprintln!("== cargo install --git {url} linreg-cli");
    let (folder, build) = (scratch.join("installed"), sh.current_dir().join("target"));
    let options = ["--quiet", "--locked", "--profile=engines"];
    cmd!(
        sh,
        "cargo install {options...} --git {url} --root {folder} --target-dir {build} linreg-cli"
    )
    .run()?;
    let (linreg, formula) =
        (folder.join("bin/linreg"), "log(progression) ~ poly(bmi, 2) + factor(sex)");
    let printed = cmd!(sh, "{linreg} fit diabetes.csv {formula}").read()?;
    ensure!(printed.contains("442 observations, rank 4 of 4"), "the command printed {printed}");
    Ok(())
}

/// Commits the working tree to a repository of its own, and returns that one's URL.
fn repository(sh: &Shell, scratch: &Path) -> Result<String> {
    let (folder, tree) = (scratch.join("linreg.git"), root());
    cmd!(sh, "git init --quiet --bare {folder}").quiet().run()?;
    let git = || {
        cmd!(sh, "git -C {tree} --git-dir {folder} --work-tree {tree} -c user.name=install-check -c user.email= -c commit.gpgsign=false").quiet()
    };
    git().args(["add", "--all"]).run()?;
    git().args(["commit", "--quiet", "--no-verify", "--message=The working tree"]).run()?;
    Ok(format!("file://{}", folder.display()))
}

/// Packages each crate, and returns the folder where they are unpacked.
fn packages(sh: &Shell, scratch: &Path) -> Result<std::path::PathBuf> {
    let (manifest, folder) = (root().join("Cargo.toml"), scratch.join("package"));
    for name in SIBLINGS.into_iter().chain(["linreg"]) {
        let options = ["--quiet", "--no-verify", "--exclude-lockfile", "--allow-dirty"];
        cmd!(sh, "cargo package {options...} --manifest-path {manifest} --package {name} --target-dir {scratch}").quiet().run()?;
        cmd!(sh, "tar -xzf {folder}/{name}-{VERSION}.crate -C {folder}").quiet().run()?;
    }
    Ok(folder)
}

/// Runs the README's own lines for linking MKL.
fn follow_the_readme(sh: &Shell) -> Result<()> {
    let readme = sh.read_file(root().join("README.md"))?;
    let block = |language: &str| {
        let section = readme.split_once("## Linking MKL")?.1;
        Some(section.split_once(&format!("```{language}\n"))?.1.split_once("```")?.0)
    };
    let (install, config) =
        block("sh").zip(block("toml")).context("the README does not say how to link MKL")?;
    cmd!(sh, "sh -ec {install}").quiet().ignore_stdout().run()?;
    Ok(sh.write_file(".cargo/config.toml", config)?)
}

fn write_manifest(sh: &Shell, dependency: &str, patches: &str) -> Result<()> {
    let manifest = format!(
        "[package]\nname = 'stranger'\nedition = '2024'\n\n[profile.dev]\ndebug = false\n\n\
         [dependencies]\ncsv = '1'\nlinreg = {{ {dependency} }}\n\n[patch.crates-io]\n{patches}"
    );
    sh.remove_path("Cargo.lock")?;
    Ok(sh.write_file("Cargo.toml", manifest)?)
}
