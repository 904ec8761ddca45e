//! The layers of docs/architecture.md hold: a folder imports only from those before it.

use std::path::{Path, PathBuf};

const ENGINE: [&str; 10] =
    ["num", "parallel", "simd", "dense", "data", "source", "pass", "summary", "window", "solve"];

const STATISTICS: [&str; 20] = [
    "sealed",
    "text",
    "check",
    "limits",
    "backend",
    "optimize",
    "distribution",
    "family",
    "language",
    "basis",
    "quadratic",
    "fit",
    "resample",
    "inference",
    "report",
    "models",
    "workflows",
    "dynamic",
    "details",
    "format",
];

fn root_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates").join(name)
}

/// Each source file of a crate but its root, as its module path and its code without comments.
fn sources(name: &str) -> Vec<(Vec<String>, String)> {
    let source = root_of(name).join("src");
    let (mut paths, mut files) = (vec![source.clone()], Vec::new());
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if !path.ends_with("lib.rs") {
            let module = path.strip_prefix(&source).unwrap().with_extension("");
            let module = module.iter().map(|part| part.to_string_lossy().into_owned());
            let text = std::fs::read_to_string(&path).unwrap();
            let code: Vec<&str> =
                text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            files.push((module.filter(|part| part != "mod").collect(), code.join("\n")));
        }
    }
    files
}

/// The first name of a path, or of each path in a group such as `{a, b::c}`.
fn first_segments(path: &str) -> Vec<&str> {
    let paths = match path.strip_prefix('{').and_then(|group| group.split_once('}')) {
        Some((group, _)) => group,
        None => path.split(',').next().unwrap_or_default(),
    };
    let ends_name = |c: char| !c.is_alphanumeric() && c != '_';
    paths.split(',').filter_map(|path| path.trim().split(ends_name).next()).collect()
}

/// What is wrong with the imports of one module.
fn faults(layers: &[&str], module: &[String], code: &str) -> Vec<String> {
    let place = module.join("::");
    let Some(own) = layers.iter().position(|layer| *layer == module[0]) else {
        return vec![format!("{place} is in no layer")];
    };
    let imported = code.split("crate::").skip(1).flat_map(first_segments);
    let mut faults: Vec<String> = imported
        .filter(|name| !layers[..=own].contains(name))
        .map(|name| format!("{place} imports crate::{name}"))
        .collect();
    let outside_tests = code.split("#[cfg(test)]").next().unwrap_or_default();
    if outside_tests.contains(&"super::".repeat(module.len())) {
        faults.push(format!("{place} imports through the crate's root"));
    }
    faults
}

#[test]
fn each_folder_imports_only_from_those_before_it() {
    let mut all = Vec::new();
    for (name, layers) in [("linreg-engine", &ENGINE[..]), ("linreg", &STATISTICS[..])] {
        all.extend(sources(name).iter().flat_map(|(module, code)| faults(layers, module, code)));
    }
    assert_eq!(all, [""; 0]);
}

#[test]
fn an_import_against_the_layers_is_found() {
    let module = ["data".to_owned(), "rows".to_owned()];
    for code in [
        "use crate::pass::Scores;",
        "crate::Dd::ONE",
        "use crate::{num, solve};",
        "use super::super::solve;",
    ] {
        assert_eq!(faults(&ENGINE, &module, code).len(), 1, "{code}");
    }
    assert_eq!(faults(&ENGINE, &module, "use crate::num::Dd; use super::Dataset;"), [""; 0]);
}

#[test]
fn only_the_format_knows_of_serde_and_only_the_engine_of_exponents() {
    for (module, code) in sources("linreg") {
        assert!(module[0] == "format" || !code.contains("serde::"), "{module:?} uses serde");
        assert!(
            !code.contains("times_power_of_two") && !code.contains("exponent_of"),
            "{module:?} scales by an exponent, not by a Unit"
        );
    }
}

#[test]
fn each_crate_depends_only_on_what_its_job_needs() {
    let barred = [
        ("linreg-core", &["linreg-engine", "pulp", "rayon", "faer", "nalgebra", "ndarray"][..]),
        ("linreg-engine", &["serde", "cdflib", "faer", "nalgebra", "ndarray"]),
        ("linreg-datafusion", &["linreg-engine", "linreg-core"]),
        ("linreg-cli", &["linreg-engine", "linreg-core"]),
        ("linreg-io", &["linreg-engine"]),
    ];
    let adapters =
        ["linreg-faer", "linreg-nalgebra", "linreg-ndarray", "linreg-arrow", "linreg-polars"];
    for (name, barred) in
        barred.into_iter().chain(adapters.map(|name| (name, &["linreg-engine"][..])))
    {
        let manifest = std::fs::read_to_string(root_of(name).join("Cargo.toml")).unwrap();
        for dependency in barred {
            assert!(!manifest.contains(dependency), "{name} depends on {dependency}");
        }
    }
}
