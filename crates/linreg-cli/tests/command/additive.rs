//! Smooths and random effects from the command line.

use serde_json::json;

use crate::{Folder, assert_agrees, from_r};

/// The figures are lme4's.
#[test]
fn random_effects_need_no_option_and_predict_a_new_group() {
    let (data, folder) = (
        from_r("../additive/sleepstudy.csv"),
        Folder::with(&[("new.csv", "Days,Subject\n0,308\n0,1\n")]),
    );
    let fit = folder.json(&[
        "fit",
        &data,
        "Reaction ~ Days + (Days | Subject)",
        "--save=model",
        "--report=page",
    ]);
    let random = [("intercept", 24.7405), ("Days", 5.9221)]
        .map(|(term, sd)| json!({ "group": "Subject", "term": term, "sd": sd }));
    let truth = json!({
        "names": ["intercept", "Days"], "coefficients": [251.405, 10.467], "std_errors": [6.8246, 1.5458],
        "random": random, "noise_sd": 25.592, "deviance": 1743.63,
    });
    assert_agrees(&fit, &truth, 4);
    assert!(folder.read("page").contains("Days | Subject"));
    let predicted = folder.json(&["predict", "model", "new.csv"]);
    assert_agrees(&predicted["mean"], &json!([253.664, 251.405]), 5);
    assert!(predicted["low"][1].as_f64() < Some(251.405 - 1.96 * 24.74_f64.hypot(25.59)));

    let population =
        folder.run_on("Days\n0\n", &["predict", "model", "-", "--population", "--format=json"]);
    let truth = json!({ "mean": [251.405], "mean_high": [251.405 + 2.1098 * 6.8246] });
    assert_agrees(&serde_json::from_str(&population.unwrap()).unwrap(), &truth, 5);

    let by_ml = folder.json(&["fit", &data, "Reaction ~ Days + (Days | Subject)", "--ml"]);
    assert_agrees(&by_ml["deviance"], &json!(1751.93934), 8);
    folder.assert_fails(
        &["fit", &data, "Reaction ~ (1 | Subject)", "--cluster=Days"],
        "--cluster does not apply",
    );
    folder.assert_fails(
        &["fit", &data, "Reaction ~ s(Days)", "--model=lasso"],
        "smooths and random effects have",
    );
}

#[test]
fn a_streamed_smooth_is_the_fit_in_memory() {
    let (data, folder) = (from_r("../additive/even.csv"), Folder::with(&[]));
    let formula = "y ~ u + s(x, k = 12) + te(z, month, k = 4) + (1 | g:w)";
    let [fit, streamed] =
        ["--report=page", "--stream"].map(|option| folder.json(&["fit", &data, formula, option]));
    assert_eq!(
        (&fit["names"], &fit["smooths"][1]["term"]),
        (&json!(["intercept", "u"]), &json!("te(z, month)"))
    );
    for key in ["coefficients", "std_errors", "smooths", "random", "deviance"] {
        assert_agrees(&streamed[key], &fit[key], 3);
    }
    assert!(folder.read("page").contains("slope of s(x)"));
}
