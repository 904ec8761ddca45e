//! Quantile, Huber and MM regression from the command line.

use serde_json::{Value, json};

use crate::{Folder, assert_agrees, from_r};

const ENGEL: &str = "../additive/engel.csv";

/// What R makes of Engel's data.
fn expected() -> Value {
    let cases = std::fs::read(from_r("../robust/expected.json")).unwrap();
    let cases: Vec<Value> = serde_json::from_slice(&cases).unwrap();
    cases.into_iter().find(|case| case["file"] == ENGEL).unwrap()
}

#[test]
fn a_quantile_is_fitted_saved_and_predicted() {
    let (data, folder) = (from_r(ENGEL), Folder::with(&[("new.csv", "income\n0\n")]));
    let command = ["fit", &data, "foodexp ~ income", "--model=quantile"];
    let fit = |options: &[&str]| folder.json(&[&command, options].concat());
    let (found, truth) = (fit(&["--quantile=0.9", "--save=model", "--report=page"]), expected());
    assert_agrees(&found, &truth["quantiles"][3], 6);
    assert_agrees(&found, &json!({ "errors": "nid", "df_residual": 233 }), 9);
    assert_agrees(&fit(&[]), &truth["quantiles"][2], 6);
    assert!(found.get("noise_sd").is_none() && folder.read("page").contains("quantile 0.9"));

    let predicted = folder.json(&["predict", "model", "new.csv"]);
    let ends = [("mean", "coefficients"), ("mean_low", "lows"), ("mean_high", "highs")];
    ends.into_iter().for_each(|(end, key)| assert_agrees(&predicted[end][0], &found[key][0], 9));
    assert!(predicted.get("low").is_none());
    folder.assert_fails(&["predict", "model", "new.csv", "--weights=income"], "--weights and");

    let [first, second] = ["--seed=1", "--seed=2"].map(|seed| fit(&["--resamples=50", seed]));
    assert!(first["std_errors"] != second["std_errors"] && first["errors"] != "nid");
}

#[test]
fn huber_and_mm_have_a_scale_and_intervals() {
    let (data, folder) = (from_r(ENGEL), Folder::with(&[("new.csv", "income\n0\n")]));
    for model in ["huber", "mm"] {
        let options = ["--model", model, "--save", model, "--report=page"];
        let fit = folder.json(&[&["fit", &data, "foodexp ~ income"][..], &options].concat());
        let truth = &expected()[model];
        let keys =
            [("coefficients", "coefficients"), ("std_errors", "std_errors"), ("noise_sd", "scale")];
        keys.into_iter().for_each(|(ours, theirs)| assert_agrees(&fit[ours], &truth[theirs], 8));
        let predicted = folder.json(&["predict", model, "new.csv"]);
        assert_agrees(&predicted["mean_low"][0], &fit["lows"][0], 9);
        assert!(predicted["low"][0].as_f64() < predicted["mean_low"][0].as_f64());
        assert!(folder.output(&["show", model]).contains("robust scale"));
    }
}

#[test]
fn each_fits_groups_and_refuses_what_does_not_apply() {
    let (data, folder) = (from_r("iris.csv"), Folder::with(&[]));
    let with = |options: &[&'static str]| {
        [&["fit", &data, "Sepal.Length ~ Sepal.Width"], options].concat()
    };
    for model in ["--model=quantile", "--model=huber", "--model=mm"] {
        let fits = folder.json(&with(&[model, "--by=Species"]));
        assert!(fits["groups"][2]["std_errors"][1].as_f64() > Some(0.0), "{fits}");
        folder.assert_fails(&with(&[model, "--errors=hc3"]), "--errors applies only");
        folder.assert_fails(&with(&[model, "--stream"]), "--stream cannot be used");
    }
    folder.assert_fails(&with(&["--quantile=0.9"]), "--quantile applies only to --model quantile");
    folder
        .assert_fails(&with(&["--model=quantile", "--quantile=90"]), "quantile is 90.0; expected");
    folder.assert_fails(
        &with(&["--model=quantile", "--seed=1"]),
        "--seed applies to a quantile only",
    );
    folder.assert_fails(&with(&["--model=huber", "--seed=1"]), "--seed applies only");
    folder.assert_fails(&with(&["--model=mm", "--resamples=9"]), "--resamples applies only");
}
