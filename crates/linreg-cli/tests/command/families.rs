//! Classes and counts from the command line. The figures are R's.

use serde_json::json;

use crate::{Folder, assert_agrees, from_r};

#[test]
fn labels_are_fitted_saved_and_predicted_as_probabilities() {
    let (data, folder) =
        (from_r("../families/Pima.tr.csv"), Folder::with(&[("new.csv", "glu\n100\n180\n")]));
    let fit = folder.json(&[
        "fit",
        &data,
        "type ~ glu",
        "--family=binomial",
        "--save=model",
        "--report=page",
    ]);
    let truth = json!({ "coefficients": [-5.503636, 0.03778372], "std_errors": [0.8360797, 0.006277534], "deviance": 207.3727, "nobs": 200, "classes": ["No", "Yes"] });
    assert_agrees(&fit, &truth, 5);
    assert!(fit.get("r_squared").is_none() && folder.read("page").contains("Cook's distance"));
    let predictions = folder.json(&["predict", "model", "new.csv"]);
    assert_agrees(
        &predictions,
        &json!({ "mean": [0.1511944, 0.7854027], "low": [0.0, 0.0], "high": [1.0, 1.0] }),
        3,
    );
}

#[test]
fn separated_rows_are_listed_beside_missing_ones() {
    let rows = "y,g,x\n0,a,1\n0,a,2\n3,b,NA\n2,b,1\n5,b,2\n1,c,1\n0,c,3\n";
    let folder = Folder::with(&[("counts.csv", rows), ("split.csv", "y,x\n0,1\n0,2\n1,3\n1,4\n")]);
    let fit =
        folder.json(&["fit", "counts.csv", "y ~ x + g", "--family=poisson", "--drop-missing"]);
    assert_eq!(
        (&fit["dropped_rows"], &fit["infinite"]),
        (&json!([0, 1, 2]), &json!(["intercept", "g[b]", "g[c]"]))
    );
    assert!(fit["coefficients"][0].is_null() && fit["std_errors"][1].is_number());
    let arguments = ["fit", "split.csv", "y ~ x", "--family=binomial"];
    folder.assert_fails(&arguments, "the targets are separated");
    for remedy in ["--firth", "--model=bayes"] {
        assert_eq!(folder.json(&[&arguments[..], &[remedy]].concat())["nobs"], 4);
    }
}

#[test]
fn a_multinomial_lists_its_classes_in_turn() {
    let folder = Folder::with(&[("new.csv", "Sepal.Width\n3\n")]);
    let fit = folder.json(&[
        "fit",
        &from_r("iris.csv"),
        "Species ~ Sepal.Width",
        "--family=multinomial",
        "--save=model",
        "--report=page",
    ]);
    assert_eq!(fit["names"][2], "virginica:intercept");
    assert_agrees(&fit, &json!({ "coefficients": [18.858, -6.1189, 12.997, -4.0791] }), 4);
    assert!(
        folder
            .output(&["predict", "model", "new.csv"])
            .starts_with("mean[setosa],mean[versicolor],mean[virginica]\n0.2")
    );
}

#[test]
fn a_bad_target_is_named_by_its_line_and_a_stray_option_is_refused() {
    let folder = Folder::with(&[("data.csv", "y,n,x\n1,2,1\n0,3,2\n-2,1,3\n")]);
    let fails = |formula: &str, options: &[&str], start: &str| {
        folder.assert_fails(&[&["fit", "data.csv", formula], options].concat(), start)
    };
    fails("y ~ x", &["--family=poisson"], "line 4: the target is -2.0; expected zero or more");
    fails("cbind(x, n) ~ y", &[], "cbind(successes, failures) needs --family binomial");
    fails("n ~ x", &["--link=log"], "--link needs a --family");
    fails("n ~ x", &["--family=poisson", "--power=1.5"], "--power applies only");
    fails("n ~ x", &["--family=poisson", "--model=nnls"], "--family applies only");
    fails("n ~ x", &["--family=poisson", "--stream"], "--stream cannot be used with --family");
}
