//! Saved models, groups, formats and the page.

use serde_json::json;

use super::*;

#[test]
fn every_model_saves_shows_and_predicts() {
    let (folder, file) = (Folder::with(&[]), from_r("iris.csv"));
    for model in ["ols", "ridge", "lasso", "elastic-net", "bayes", "gp", "pcr", "nnls"] {
        let mut fit =
            vec!["fit", &file, "log(Petal.Length) ~ Sepal.Length + Species", "--model", model];
        fit.extend(
            ["--save=model", "--report=page"]
                .into_iter()
                .chain((model == "pcr").then_some("--components=3")),
        );
        let (fitted, shown) = (folder.json(&fit), folder.json(&["show", "model"]));
        assert_agrees(&fitted, &shown, 15);
        let predicted = folder.json(&["predict", "model", &file]);
        assert!((predicted["mean"][149].as_f64().unwrap() - 5.1_f64.ln()).abs() < 0.1, "{model}");
        assert_eq!(predicted.get("low").is_some(), ["ols", "bayes", "gp"].contains(&model));
        assert_eq!(folder.read("page").matches("<svg").count(), 4 + usize::from(model == "ols"));
    }
}

const SHOPS: &str = "y,x,code\n1,0,1\n3,1,1\n5,2,1\n10,0,A\n9,1,A\n8,2,A\n7,1,B\n9,2,B\n11,3,B\n";

#[test]
fn groups_are_fitted_saved_and_predicted_apart() {
    let folder = Folder::with(&[("a.csv", SHOPS), ("new.csv", "code,x\nA,5\n1,5\nZ,5\n")]);
    let fits = folder.json(&["fit", "a.csv", "y ~ x", "--by=code", "--save=model"]);
    assert_agrees(&fits["groups"][1], &json!({ "group": "A", "coefficients": [10, -1] }), 12);
    folder.assert_fails(&["predict", "model", "new.csv"], r#"line 4: no model has "code" "Z""#);
    assert_agrees(
        &folder.json(&["predict", "model", "new.csv", "--unseen=nan"]),
        &json!({ "mean": [5, 11, null] }),
        12,
    );
    let table = folder.output(&["show", "model", "--format=csv"]);
    assert!(table.starts_with("\"group\",\"name\",\"estimate\"") && table.lines().count() == 7);
}

#[test]
fn new_levels_follow_the_rule_and_digits_stay_the_labels_that_they_were() {
    let folder =
        Folder::with(&[("a.csv", SHOPS), ("known.csv", "code\n1\n"), ("new.csv", "code\n1\n2\n")]);
    folder.output(&["fit", "a.csv", "y ~ factor(code)", "--save=model"]);
    assert_agrees(&folder.json(&["predict", "model", "known.csv"]), &json!({ "mean": [3] }), 12);
    folder.assert_fails(
        &["predict", "model", "new.csv"],
        r#"line 3: "code" is "2"; expected a level"#,
    );
    assert_agrees(
        &folder.json(&["predict", "model", "new.csv", "--unseen=average"]),
        &json!({ "mean": [3, 7] }),
        12,
    );
    let table = folder.output(&["predict", "model", "new.csv", "--unseen=nan"]);
    assert!(
        table.starts_with("mean,mean_low,mean_high,low,high\n3")
            && table.ends_with("\nNA,NA,NA,NA,NA\n")
    );
}

#[test]
fn exports_carry_the_sample_and_a_tiny_p_is_not_zero() {
    let rows: String = (0..500).map(|i| format!("{},{i}\n", 1000 * i + i % 3)).collect();
    let folder = Folder::with(&[("a.csv", &format!("y,x\n{rows}"))]);
    let print = |format: &str| {
        folder.output(&["fit", "a.csv", "y ~ x", "--errors=hc3", "--format", format])
    };
    assert!(print("text").contains("  < 1e-300\n") && print("text").contains(", p < 1e-300\n"));
    assert!(print("markdown").starts_with("N = 500; R² 1.00000; standard errors: HC3\n\n|"));
    assert!(print("latex").contains(r"{N = 500; R$^2$ 1.00000; standard errors: HC3}"));
    assert!(folder.output(&["completions", "bash"]).contains("--drop-missing"));
}

#[test]
fn the_page_stays_small_and_keeps_names_as_text() {
    let row = |i: u32| {
        format!("{},{},<i>{}\n", f64::from(i % 977).sin() + f64::from(i % 101), i % 101, i % 3)
    };
    let text = "y,</pre><script>,g\n".to_owned() + &String::from_iter((0..200_000).map(row));
    let folder = Folder::with(&[("a.csv", &text)]);
    folder.output(&["fit", "a.csv", "y ~ `</pre><script>` * g", "--report=page"]);
    let page = folder.read("page");
    assert!(page.len() < 600_000 && page.matches("<svg").count() == 6);
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<i>"));
}

#[test]
fn predictions_line_up_with_the_rows_and_read_them_as_the_fit_did() {
    let data = "y,x,day\n1,0,2024-01-01\n,,\n3,1,2024-01-02\n9,-999,2024-01-05\n5,2,2024-01-03\n";
    let folder = Folder::with(&[("a.csv", data), ("serial.csv", "day\n45323\n")]);
    let fit = folder.json(&[
        "fit",
        "a.csv",
        "y ~ x",
        "--missing-values=-999",
        "--drop-missing",
        "--save=model",
    ]);
    assert_eq!(fit["dropped_rows"], json!([1, 3]));
    assert_agrees(
        &folder.json(&["predict", "model", "a.csv"]),
        &json!({ "mean": [1, null, 3, null, 5] }),
        12,
    );
    folder.output(&["fit", "a.csv", "y ~ day", "--save=model"]);
    assert_agrees(
        &folder.json(&["predict", "model", "a.csv"]),
        &json!({ "mean": [1, null, 3, 9, 5] }),
        12,
    );
    folder.assert_fails(&["predict", "model", "serial.csv"], "column \"day\" holds no dates");
}

#[test]
fn groups_of_text_stay_text_in_new_rows() {
    let data = "y,g\n1,1.1\n3,1.1\n10,1.10\n12,1.10\n5,2.x\n7,2.x\n";
    let folder = Folder::with(&[("a.csv", data), ("new.csv", "g\n1.10\n1.1\n")]);
    folder.output(&["fit", "a.csv", "y ~ 1", "--by=g", "--save=model"]);
    assert_agrees(&folder.json(&["predict", "model", "new.csv"]), &json!({ "mean": [11, 2] }), 12);
}

#[test]
fn each_group_has_the_default_lags_of_its_own_size() {
    let rows = |count: u32, group: &str| {
        String::from_iter((0..count).map(|i| format!("{},{i},{group}\n", f64::from(i / 3).sin())))
    };
    let alone = "y,x,g\n".to_owned() + &rows(30, "g1");
    let folder = Folder::with(&[("alone", &alone), ("both", &(alone.clone() + &rows(3000, "g2")))]);
    let alone = folder.json(&["fit", "alone", "y ~ x", "--errors=newey-west"]);
    let both = folder.json(&["fit", "both", "y ~ x", "--errors=newey-west", "--by=g"]);
    assert_agrees(&both["groups"][0]["std_errors"], &alone["std_errors"], 12);
    assert_eq!(folder.json(&["fit", "both", "y ~ g"])["names"][1], "g[g2]");
}

#[test]
fn scaling_takes_values_whose_squares_overflow_or_underflow() {
    for power in [0, -161, -170, 200] {
        let data = format!("y,x\n1,1e{power}\n3,2e{power}\n5,3e{power}\n");
        let fit = Folder::with(&[("a.csv", &data)]).json(&["fit", "a.csv", "y ~ scale(x)"]);
        assert_agrees(&fit["coefficients"], &json!([3, 2]), 12);
    }
}

#[cfg(unix)]
#[test]
fn saving_goes_through_links_and_adds_to_standard_output() {
    let folder = Folder::with(&[("a.csv", "y\n1\n2\n"), ("log", "earlier\n")]);
    std::os::unix::fs::symlink("target", folder.path().join("link")).unwrap();
    folder.output(&["fit", "a.csv", "y ~ 1", "--save=link"]);
    let log = std::fs::File::options().append(true).open(folder.path().join("log")).unwrap();
    folder.command(&["fit", "a.csv", "y ~ 1", "--save=log"]).stdout(log).status().unwrap();
    assert!(folder.read("log").starts_with(&("earlier\n".to_owned() + &folder.read("target"))));
    folder.assert_fails(&["fit", "a.csv", "y ~ 1", "--save=new/"], "new/ is a folder");
}
