//! The functions, in a local session.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, Float64Array, Int64Array, RecordBatch,
};
use datafusion::arrow::compute::{cast, concat_batches};
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::datasource::MemTable;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use linreg::{Bayesian, Lasso, Ols, Ridge, SufficientStats, Weighted};
use linreg_tests::{Data, Reference, Synthetic, correct_digits, nist};
use rand::{RngExt, SeedableRng};

/// With a table `d` of five rows, and three more that each have a null.
async fn session(config: SessionConfig) -> SessionContext {
    let context = SessionContext::new_with_config(config);
    linreg_datafusion::register(&context);
    let rows = "(0, 1, 1, 'a'), (1, 3, 2, 'a'), (2, 2, 1, 'a'), (3, 5, 2, 'a'), (4, 4, 4, 'a'), (5, NULL, 1, 'a'), (NULL, 9, 1, 'a'), (1, NULL, 1, 'b')";
    context
        .sql(&format!("CREATE TABLE d (x INT, y DOUBLE, w DECIMAL(5, 2), g TEXT) AS VALUES {rows}"))
        .await
        .unwrap();
    context
}

/// Adds a table `t` of y, x1, x2, … and a group g, in batches that are dealt to the partitions.
fn add_table(
    context: &SessionContext,
    data: &Data,
    group: fn(i64) -> i64,
    batch: usize,
    partitions: usize,
) -> String {
    let floats = |values: Vec<f64>| Arc::new(Float64Array::from(values)) as ArrayRef;
    let nrows = data.y.len();
    let others = [
        ("y", floats(data.y.clone())),
        ("g", Arc::new(Int64Array::from_iter_values((0..nrows as i64).map(group)))),
    ];
    let x = data.names.iter().enumerate().map(|(j, name)| (name.as_str(), floats(data.column(j))));
    let whole = RecordBatch::try_from_iter(x.chain(others)).unwrap();
    let mut parts = vec![Vec::new(); partitions];
    for (index, first) in (0..nrows).step_by(batch).enumerate() {
        parts[index % partitions].push(whole.slice(first, batch.min(nrows - first)));
    }
    context
        .register_table("t", Arc::new(MemTable::try_new(whole.schema(), parts).unwrap()))
        .unwrap();
    data.names.join(", ")
}

async fn query(context: &SessionContext, sql: &str) -> datafusion::error::Result<ArrayRef> {
    let batches = context.sql(sql).await?.collect().await?;
    Ok(concat_batches(&batches[0].schema(), &batches)?.column(0).clone())
}

fn numbers(array: &dyn Array) -> Vec<Option<f64>> {
    cast(array, &DataType::Float64).unwrap().as_primitive::<Float64Type>().iter().collect()
}

/// A field of one row's fit, as a list, with NULL as NaN.
fn field(fits: &ArrayRef, row: usize, name: &str) -> Vec<f64> {
    let column = fits.as_struct().column_by_name(name).unwrap();
    let values =
        column.as_list_opt::<i32>().map_or_else(|| column.slice(row, 1), |lists| lists.value(row));
    numbers(&values).into_iter().map(|value| value.unwrap_or(f64::NAN)).collect()
}

#[track_caller]
fn assert_digits(found: &[f64], truth: &[f64], digits: f64) {
    assert!(correct_digits(found, truth) >= digits, "found {found:?}\nexpected {truth:?}");
}

#[tokio::test]
async fn each_form_gives_the_exact_answer_and_skips_nulls() {
    let context = session(SessionConfig::new()).await;
    let posterior = Bayesian::new().fit(&[0, 1, 2, 3, 4], &[1, 3, 2, 5, 4]).unwrap();
    let cases: [(&str, &str, &[f64]); 13] = [
        ("linreg(y, x)", "coefficients", &[1.4, 0.8]),
        ("linreg(y, x)", "std_errors", &[0.72_f64.sqrt(), 0.12_f64.sqrt()]),
        ("linreg(y, x)", "r_squared", &[0.64]),
        ("linreg(y, x)", "nobs", &[5.0]),
        ("linreg(y, x, 2 * x)", "rank", &[2.0]),
        ("linreg(y, CAST(x / 7.0 AS REAL), CAST(x / 3.0 AS REAL))", "rank", &[2.0]),
        ("linreg(y, CAST(x / 7.0 AS REAL), x * x, CAST(x / 3.0 AS REAL))", "rank", &[3.0]),
        ("linreg(y, x > 2)", "coefficients", &[2.0, 2.5]),
        ("linreg(y, x) FILTER (WHERE x < 3)", "coefficients", &[1.5, 0.5]),
        ("linreg_weighted(y, w, x)", "coefficients", &[94.0 / 51.0, 65.0 / 102.0]),
        ("linreg_ridge(y + 100, 2 * 5, x)", "coefficients", &[102.2, 0.4]),
        ("linreg_bayes(y, x)", "std_errors", &posterior.std_devs()),
        ("linreg_fit(linreg_stats(y, x))", "coefficients", &[1.4, 0.8]),
    ];
    for (call, name, truth) in cases {
        let alone = query(&context, &format!("SELECT {call} FROM d")).await.unwrap();
        let grouped =
            query(&context, &format!("SELECT {call} FROM d GROUP BY g ORDER BY g")).await.unwrap();
        let empty = query(&context, &format!("SELECT {call} FROM d WHERE x > 9")).await.unwrap();
        [&alone, &grouped]
            .into_iter()
            .for_each(|fits| assert_digits(&field(fits, 0, name), truth, 11.0));
        assert!(grouped.is_null(1) && empty.is_null(0), "{call}");
    }
    assert!(query(&context, "SELECT linreg_weighted(y, 0, x) FROM d").await.unwrap().is_null(0));

    let each =
        query(&context, "SELECT linreg(y, x) OVER (ORDER BY x) FROM d WHERE x + y > 0 ORDER BY x")
            .await
            .unwrap();
    assert_digits(
        &[1, 2, 3, 4].map(|row| field(&each, row, "coefficients")[1]),
        &[2.0, 0.5, 1.1, 0.8],
        12.0,
    );
    assert!(field(&each, 1, "std_errors")[1].is_nan());
    let single = query(&context, "SELECT linreg_bayes(y, x) FROM d WHERE x = 3").await.unwrap();
    assert_eq!(field(&single, 0, "coefficients"), [5.0, 0.0]);
}

#[tokio::test]
async fn nist_keeps_its_digits_under_any_partitioning() {
    for problem in nist().into_iter().filter(|problem| problem.intercept) {
        let powers =
            |x: &f64| (1..=problem.degree as i32).map(|power| x.powi(power)).collect::<Vec<_>>();
        let data =
            Data::new(problem.x.iter().flatten().flat_map(powers).collect(), problem.y.clone());
        let exact = Reference::new(&data).solve();
        for (batch, partitions) in [(100, 1), (1, 7), (5, 3), (16, 2)] {
            let context = session(SessionConfig::new().with_target_partitions(partitions)).await;
            let x = add_table(&context, &data, |row| row % 3, batch, partitions);
            let fit = query(&context, &format!("SELECT linreg(y, {x}) FROM t")).await.unwrap();
            assert_digits(&field(&fit, 0, "coefficients"), &exact.coefficients, 13.0);

            let sql = format!(
                "SELECT linreg_fit(linreg_merge(s)) FROM (SELECT linreg_stats(y, {x}) s FROM t GROUP BY g)"
            );
            let merged = field(&query(&context, &sql).await.unwrap(), 0, "coefficients");
            assert!(exact.slope_digits(&merged[1..]) >= 12.0, "{}", problem.name);
        }
    }
}

#[tokio::test]
async fn groups_of_any_size_equal_a_fresh_fit() {
    let data = Synthetic::typical(9000, 3).generate();
    let group: fn(i64) -> i64 =
        |row| if row < 4000 { 0 } else { (row % 1009).min(row % 37).min(20) };
    let eager = SessionConfig::new()
        .set_usize("datafusion.execution.skip_partial_aggregation_probe_rows_threshold", 0)
        .set_str("datafusion.execution.skip_partial_aggregation_probe_ratio_threshold", "0");
    for config in [SessionConfig::new(), eager] {
        let context = session(config.with_target_partitions(3)).await;
        let x = add_table(&context, &data, group, 1000, 3);
        let calls = [
            format!("linreg_weighted(y, g + 1, {x})"),
            format!("linreg_ridge(y, 2.5, {x}) FILTER (WHERE g < 20)"),
        ];
        let mut all = Vec::new();
        for call in calls {
            all.push(
                query(&context, &format!("SELECT {call} FROM t GROUP BY g ORDER BY g"))
                    .await
                    .unwrap(),
            );
        }
        assert!(all[1].is_null(20));
        for g in 0..20 {
            let own = data.subset(
                &(0..9000).filter(|&row| group(row as i64) == g as i64).collect::<Vec<_>>(),
            );
            let weights = vec![g + 1; own.y.len()];
            let truth =
                Ols::new().fit(&own.view(), &Weighted::precision(&own.y, &weights)).unwrap();
            assert_digits(&field(&all[0], g, "std_errors"), &truth.std_errors(), 10.0);
            let truth = Ridge::new(2.5).fit(&own.view(), &own.y).unwrap();
            assert_digits(&field(&all[1], g, "coefficients"), truth.coefficients(), 10.0);
        }
    }
}

#[tokio::test]
async fn a_summary_loads_in_rust_with_its_names() {
    let context = session(SessionConfig::new()).await;
    let sql = "SELECT linreg_merge(s) FROM (SELECT linreg_stats(y, x) s FROM d GROUP BY w, g)";
    let saved = query(&context, sql).await.unwrap();
    let stats: SufficientStats = rmp_serde::from_slice(saved.as_binary::<i32>().value(0)).unwrap();
    assert_digits(
        &[Lasso::new(0.6).fit_stats(&stats).unwrap().coefficient("x").unwrap()],
        &[0.5],
        12.0,
    );

    let mut rng = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(1);
    for round in 0..60 {
        let mut bytes = saved.as_binary::<i32>().value(0).to_vec();
        let place = rng.random_range(0..bytes.len());
        match round % 3 {
            0 => bytes.truncate(place),
            1 if round == 1 => bytes = bytes.repeat(2),
            1 => bytes[place] ^= 0x55,
            // A length of four gigabytes, with nothing behind it.
            _ => {
                bytes =
                    [&bytes[..place % 25], &[0xc6 + 21 * (round % 2), 255, 255, 255, 255]].concat()
            }
        }
        let column: ArrayRef = Arc::new(BinaryArray::from_iter_values([bytes]));
        context
            .register_batch(
                format!("b{round}"),
                RecordBatch::try_from_iter([("s", column)]).unwrap(),
            )
            .unwrap();
        let error =
            query(&context, &format!("SELECT linreg_merge(s) FROM b{round}")).await.unwrap_err();
        assert!(error.to_string().contains("is not a saved summary"), "{error}");
    }
}

#[tokio::test]
async fn a_fit_predicts_each_row() {
    let context = session(SessionConfig::new()).await;
    let sql = "SELECT linreg_predict(f, x) FROM d JOIN (SELECT g, linreg(y, x) f FROM d GROUP BY g) fits USING (g) ORDER BY d.g, x";
    let predictions = numbers(&query(&context, sql).await.unwrap());
    assert_eq!(predictions[6..], [None, None]);
    assert_digits(
        &predictions.into_iter().flatten().collect::<Vec<_>>(),
        &[1.4, 2.2, 3.0, 3.8, 4.6, 5.4],
        12.0,
    );
}

#[tokio::test]
async fn an_error_names_its_cause() {
    let context = session(SessionConfig::new()).await;
    let cases = [
        ("linreg(y) FROM d", "linreg takes (y, x1, x2, …)"),
        ("linreg(y, g) FROM d", "column \"g\" is of type Utf8"),
        ("linreg(y, z) FROM d", "No field named z"),
        ("linreg(DISTINCT y, x) FROM d", "does not take DISTINCT"),
        (
            "linreg(y, x, v) FROM (SELECT *, x / 0.0 v FROM d)",
            "holds NaN; expected a finite number",
        ),
        ("linreg_weighted(y, -w, x) FROM d", "holds -1; expected zero or more"),
        ("linreg_ridge(y, w, x) FROM d", "expected a constant"),
        ("linreg_ridge(y, -1, x) FROM d", "lambda is -1"),
        ("linreg_merge(x) FROM d", "column \"x\" is of type Int32"),
        (
            "linreg_merge(s) FROM (SELECT linreg_stats(y, x, w) s FROM d UNION ALL SELECT linreg_stats(y, w, x) FROM d)",
            "in another order",
        ),
        ("linreg_predict(linreg(y, x), 1, 2) FROM d", "x has 2 columns; expected 1"),
        ("linreg_predict(linreg(y, x), max(x) / 0.0) FROM d", "holds inf"),
        ("linreg_predict(y, x) FROM d", "column \"y\" is of type Float64"),
    ];
    for (sql, cause) in cases {
        let error = query(&context, &format!("SELECT {sql}")).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{sql}: {error}");
    }
}

#[tokio::test]
async fn merged_summaries_count_against_the_memory_limit() {
    let roomy = session(SessionConfig::new()).await;
    let columns = add_table(&roomy, &Synthetic::easy(200, 100).generate(), |row| row, 200, 1);
    let saved = query(&roomy, &format!("SELECT linreg_stats(y, {columns}) FROM t")).await.unwrap();
    let saved = BinaryArray::from_vec(vec![saved.as_binary::<i32>().value(0); 100]);
    let groups = Int64Array::from_iter_values(0..100);
    let table =
        RecordBatch::try_from_iter([("s", Arc::new(saved) as ArrayRef), ("g", Arc::new(groups))]);

    // Each of the 100 groups holds at least 80 KB, and with no disk they cannot spill.
    let no_disk = DiskManagerBuilder::default().with_mode(DiskManagerMode::Disabled);
    let runtime =
        RuntimeEnvBuilder::new().with_memory_limit(4 << 20, 1.0).with_disk_manager_builder(no_disk);
    let config = SessionConfig::new().with_target_partitions(1);
    let tight = SessionContext::new_with_config_rt(config, runtime.build_arc().unwrap());
    linreg_datafusion::register(&tight);
    tight.register_batch("saved", table.unwrap()).unwrap();
    let error = query(&tight, "SELECT linreg_merge(s) FROM saved GROUP BY g").await.unwrap_err();
    assert!(error.to_string().contains("Resources exhausted"), "{error}");
}
