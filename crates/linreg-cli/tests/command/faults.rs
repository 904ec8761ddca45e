//! What the command says of bad input, and what it never does to files.

use super::*;

const DATA: &str = "Prices in 2024\n\nprice,area,town,w\n10,1,Ely,1\n21,2,York,2\n\n29,0,Ely,-1\n42,4,NA,1\n48,5,York,3\n";

#[test]
fn messages_name_the_line_the_column_and_the_flag() {
    let folder = Folder::with(&[
        ("a.csv", DATA),
        ("d.csv", "y,day\n1,01/02/2024\n2,03/04/2024\n4,05/06/2024\n"),
    ]);
    for (arguments, message) in [
        (
            &["price ~ town"][..],
            r#"line 8: column "town" is missing; fill it in, or pass --drop-missing"#,
        ),
        (&["price ~ area", "--cluster=town"], r#"line 8: column "town" is missing"#),
        (&["price ~ area", "--by=town"], r#"line 8: column "town" is missing"#),
        (&["price ~ log(area)"], "line 7: log(area) is not a finite number where area is 0.0"),
        (&["price ~ area", "--weights=w"], "line 7: weights has the value -1.0"),
        (
            &["price ~ aera"],
            "there is no column \"aera\"; did you mean area?\n    price ~ aera\n            ^^^^",
        ),
        (&["price ~ area", "--cluster=twon"], r#"there is no column "twon""#),
        (
            &["price ~ area", "--lambda=1"],
            "--lambda applies only to --model ridge, lasso, elastic-net",
        ),
        (&["price ~ area", "--model=ridge", "--lambda=-1"], "lambda is -1.0"),
        (&["price ~ area", "--stream", "--errors=hc1"], "--stream cannot be used with --errors"),
        (&["price ~ area", "--backend=lapack"], "there is no backend \"lapack\""),
    ] {
        folder.assert_fails(&[&["fit", "a.csv"], arguments].concat(), message);
    }
    assert!(folder.run_on("", &["fit", "d.csv", "y ~ day"]).unwrap_err().ends_with("(--dates)\n"));
    assert_eq!(folder.json(&["fit", "d.csv", "y ~ day", "--dates=day-first"])["nobs"], 3);
    folder.assert_fails(&["show", "a.csv"], "a.csv is no model from fit --save");
}

#[test]
fn the_dot_leaves_out_other_roles_and_columns_that_are_taken_out_are_not_judged() {
    let text =
        ",y,x,w,firm,note\n0,1,1,1,a,3\n1,3,2,2,a,n.a.\n2,2,3,1,b,4\n3,5,4,1,b,$5\n4,4,6,2,c,6\n";
    let fit = Folder::with(&[("a.csv", text)]).json(&[
        "fit",
        "a.csv",
        "y ~ . - note",
        "--weights=w",
        "--cluster=firm",
    ]);
    assert_eq!(fit["names"], serde_json::json!(["intercept", "x"]));
}

#[test]
fn an_output_is_never_the_input_and_survives_a_failed_fit() {
    let folder = Folder::with(&[("a.csv", DATA), ("model", "earlier")]);
    std::fs::hard_link(folder.path().join("a.csv"), folder.path().join("link")).unwrap();
    for output in ["--save=./a.csv", "--report=link"] {
        assert!(
            folder
                .run_on("", &["fit", "a.csv", "price ~ area", output])
                .unwrap_err()
                .contains("is the input")
        );
    }
    folder.assert_fails(
        &["fit", "a.csv", "price ~ area", "--save=b", "--report=./b"],
        "./b is named for two",
    );
    folder.assert_fails(&["fit", "a.csv", "price ~ area", "--save=no/b"], "cannot write no/b");
    folder.assert_fails(&["fit", "a.csv", "price ~ log(area)", "--save=model"], "line 7");
    assert_eq!([folder.read("a.csv"), folder.read("model")], [DATA, "earlier"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let rows = "area\n".to_owned() + &"1.5\n".repeat(100_000);
    let folder = Folder::with(&[("a.csv", DATA), ("new.csv", &rows)]);
    folder.output(&["fit", "a.csv", "price ~ area", "--save=model"]);
    for format in ["--format=csv", "--format=json"] {
        let mut child = folder.command(&["predict", "model", "new.csv", format]).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
    }
}
