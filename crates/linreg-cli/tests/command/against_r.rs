//! The command gives what R does on R's own data sets, in memory and in a stream.

use serde_json::json;

use super::*;

#[test]
fn fits_and_predictions_are_those_of_r() {
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(from_r("expected.json")).unwrap()).unwrap();
    assert!(cases.len() >= 20);
    let folder = Folder::with(&[]);
    for case in &cases {
        let (file, formula) =
            (from_r(case["file"].as_str().unwrap()), case["formula"].as_str().unwrap());
        let options =
            Vec::from_iter(case["options"].as_array().unwrap().iter().filter_map(Value::as_str));
        let fit =
            [&["fit", &file, formula, "--drop-missing", "--save=model"], &options[..]].concat();
        let is_robust = options.iter().any(|option| !option.starts_with("--weights"));
        for way in [
            "--backend=faer",
            "--backend=nalgebra",
            if is_robust { "--in-memory" } else { "--stream" },
        ] {
            assert_agrees(&folder.json(&[&fit[..], &[way]].concat()), &case["fit"], 7);
        }
        let first_rows: String =
            std::fs::read_to_string(&file).unwrap().split_inclusive('\n').take(4).collect();
        let predicted =
            folder.run_on(&first_rows, &["predict", "model", "-", "--level=0.9", "--format=json"]);
        assert_agrees(&serde_json::from_str(&predicted.unwrap()).unwrap(), &case["predict"], 7);
    }
}

#[test]
fn the_text_has_what_the_summary_of_r_has() {
    let printed = Folder::with(&[]).output(&[
        "fit",
        &from_r("airquality.csv"),
        "Ozone ~ Wind + Temp",
        "--drop-missing",
    ]);
    let (body, end) = printed.split_once("slopes good to 1").unwrap();
    let expected = "Least squares: minimises RSS

Ozone ~ Wind + Temp

           estimate  std error       t         p
intercept  -71.0332    23.5780  -3.013   0.00320
Wind       -3.05549   0.663250  -4.607   1.08e-5
Temp        1.84018   0.249963   7.362  3.15e-11

standard errors: classical
116 observations (37 rows left out for a missing value), rank 3 of 3
residuals: min -41.25, 1Q -13.7, median -2.856, 3Q 11.39, max 100.4
residual standard error 21.8549 on 113 degrees of freedom
R² 0.568710, adjusted 0.561076
all slopes zero: F(2, 113) = 74.502, p = 2.31e-21
";
    assert_eq!(body, expected);
    assert!(end.ends_with(")\nNote: missing cells: 37 in \"Ozone\".\n"));
}

#[test]
fn a_large_file_streams_to_the_fit_in_memory_and_errors_name_its_lines() {
    let row = |i: u32| {
        let (x, padding) = (f64::from(i) / 1e3, "-".repeat(100));
        let y = if i % 50_000 == 7 {
            "NA".to_owned()
        } else {
            (x.sin() + f64::from(i % 7)).to_string()
        };
        format!("{y},{x},late {},{padding}\n", i / 40_000)
    };
    let text = "y,x,g,note\n".to_owned() + &String::from_iter((0..150_000).map(row));
    let folder = Folder::with(&[("large.csv", &text)]);
    for model in [&["--model=ols"][..], &["--model=bayes"], &["--model=lasso", "--lambda=1e-3"]] {
        let fit = [
            &["fit", "large.csv", "y ~ g + bs(x, 6) + poly(log1p(x), 2)", "--drop-missing"],
            model,
        ]
        .concat();
        let truth = folder.json(&[&fit[..], &["--in-memory"]].concat());
        let keys =
            json!({ "coefficients": truth["coefficients"], "dropped_rows": [7, 50_007, 100_007] });
        assert_agrees(&folder.json(&fit), &keys, 8);
    }
    let message = "line 140002: log(140 - x) is not a finite number where x is 140.0";
    folder.assert_fails(&["fit", "large.csv", "y ~ log(140 - x)", "--drop-missing"], message);
}
