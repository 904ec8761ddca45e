//! Each model's fit, and what is done with a fit.

use std::hint::black_box;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use linreg::{
    ElasticNet, Folds, Glm, InstructionSet, Lasso, Matrix, Minkowski, Nnls, Ols, OlsFit, Pcr,
    Ridge, Weighted,
};
use linreg_tests::Data;
use rayon::prelude::*;

use crate::baselines::NORMAL_EQUATIONS;
use crate::crates;
use crate::task::{Rivals, Run, Size, Task, succeeds, typical};

pub(crate) fn fitted(data: &Data) -> OlsFit {
    Ols::new().fit(&data.view(), &data.y).expect("the data are finite")
}

/// 1, 2, 3, 1, …
pub(crate) fn weights(data: &Data) -> Vec<f64> {
    (0..data.y.len()).map(|row| (1 + row % 3) as f64).collect()
}

fn least_squares(model: Ols, data: &Data) -> Run<'_> {
    succeeds(move || model.fit(&data.view(), &data.y).map(|fit| fit.std_errors()))
}

fn on_avx2(data: &Data) -> Run<'_> {
    let isa = InstructionSet::available().find(|isa| isa.name() == "AVX2");
    isa.map_or(Box::new(|| None), |isa| least_squares(Ols::new().instruction_set(isa), data))
}

fn weighted(data: &Data) -> Run<'_> {
    let weights = weights(data);
    succeeds(move || Ols::new().fit(&data.view(), &Weighted::precision(&data.y, &weights)))
}

/// The signs of the targets, with every seventh turned so that no column separates them.
fn logistic(data: &Data) -> Run<'_> {
    let classes =
        Vec::from_iter((0..).zip(&data.y).map(|(row, &y)| f64::from((y > 0.0) != (row % 7 == 0))));
    succeeds(move || Glm::logistic().fit(&data.view(), &classes).map(|fit| fit.std_errors()))
}

fn eight_targets(data: &Data) -> Run<'_> {
    let nrows = data.y.len();
    let targets = Matrix::from_fn(nrows, 8, |i, k| data.y[(i + k) % nrows]);
    succeeds(move || Ols::new().fit_many(&data.view(), &targets))
}

/// Times `work` on a fit that has been made already.
fn after<'a, T: 'a>(data: &'a Data, work: fn(&OlsFit, &Data) -> linreg::Result<T>) -> Run<'a> {
    let fit = fitted(data);
    succeeds(move || work(&fit, data))
}

fn intervals(fit: &OlsFit, data: &Data) -> linreg::Result<Vec<(f64, f64)>> {
    fit.predictive(&data.view())?.iter().map(|row| row.interval(0.95)).collect()
}

fn row_by_row(fit: &OlsFit, data: &Data) -> linreg::Result<f64> {
    data.rows().map(|row| fit.predict_row(row)).sum()
}

fn product(par: Par, data: &Data) -> Run<'_> {
    let (x, slopes) = (
        MatRef::from_row_major_slice(&data.x, data.y.len(), data.ncols()),
        Mat::<f64>::ones(data.ncols(), 1),
    );
    Box::new(move || {
        let mut predictions = Mat::zeros(x.nrows(), 1);
        matmul(&mut predictions, Accum::Replace, x, &slopes, 1.0, par);
        Some(vec![black_box(predictions)[(0, 0)]])
    })
}

const PRODUCTS: Rivals = &[
    ("faer product", |data| product(Par::rayon(0), data)),
    ("faer product, one thread", |data| product(Par::Seq, data)),
];

fn bare_rows(data: &Data) -> Run<'_> {
    let slopes = vec![1.0; data.ncols()];
    let predict =
        move |row: &[f64]| black_box(row).iter().zip(&slopes).map(|(a, b)| a * b).sum::<f64>();
    Box::new(move || Some(vec![data.rows().map(&predict).sum()]))
}

fn saved_and_loaded(data: &Data) -> Run<'_> {
    let fit = fitted(data);
    succeeds(move || postcard::from_bytes::<OlsFit>(&postcard::to_stdvec(&fit)?))
}

const MANY: usize = 16;

fn in_a_pool(data: &Data) -> Run<'_> {
    succeeds(|| {
        (0..MANY).into_par_iter().try_for_each(|_| Ols::new().fit(&data.view(), &data.y).map(drop))
    })
}

/// What the same fits would take if each thread had a machine of its own.
fn share_on_one_thread(data: &Data) -> Run<'_> {
    let (share, pool) = (
        MANY.div_ceil(rayon::current_num_threads()),
        rayon::ThreadPoolBuilder::new().num_threads(1).build(),
    );
    let fits = move || (0..share).try_for_each(|_| Ols::new().fit(&data.view(), &data.y).map(drop));
    Box::new(move || pool.as_ref().ok()?.install(fits).ok().map(|()| Vec::new()))
}

macro_rules! fit {
    ($model:expr) => {
        |data| succeeds(|| $model.fit(&data.view(), &data.y))
    };
}

pub(crate) const TASKS: &[Task] = &[
    Task::new("least squares", Size::TALL, |data| least_squares(Ols::new(), data))
        .at(&[(1_000_000, 20)], 2.0)
        .beside(NORMAL_EQUATIONS)
        .beside(crates::LEAST_SQUARES),
    Task::new("least squares, typical data", Size::TALL, |data| least_squares(Ols::new(), data))
        .on(typical)
        .beside(NORMAL_EQUATIONS),
    Task::new("least squares on AVX2", &[Size::Medium, Size::Large], on_avx2)
        .beside(NORMAL_EQUATIONS),
    Task::new("smallest solution", &[Size::Wide], fit!(Ols::new())),
    Task::new("weighted least squares", Size::TALL, weighted),
    Task::new("eight targets", Size::TALL, eight_targets),
    Task::new("ridge", Size::ALL, fit!(Ridge::new(1.0)))
        .beside(NORMAL_EQUATIONS)
        .beside(crates::RIDGE),
    Task::new("lasso", Size::ALL, fit!(Lasso::new(0.2))).beside(crates::LASSO),
    Task::new("elastic net", Size::ALL, fit!(ElasticNet::new(0.2, 0.5)))
        .beside(crates::ELASTIC_NET),
    Task::new("non-negative", Size::ALL, fit!(Nnls::new())),
    Task::new("principal components", Size::ALL, fit!(Pcr::new(2))),
    Task::new("power 1.5", Size::TALL, fit!(Minkowski::new(1.5))),
    Task::new("logistic", Size::TALL, logistic).at(&[(500, 5), (1_000_000, 20)], 6.0),
    Task::new("cross-validation", Size::TALL, |data| {
        succeeds(|| Ols::new().cross_validate(&data.view(), &data.y, &Folds::shuffled(5, 0)))
    }),
    Task::new("predict", Size::ALL, |data| after(data, |fit, data| fit.predict(&data.view())))
        .beside(PRODUCTS),
    Task::new("predict, row by row", Size::SMALL, |data| after(data, row_by_row))
        .within(1.5, &[("a bare loop", bare_rows)]),
    Task::new("score", Size::TALL, |data| {
        after(data, |fit, data| fit.score(&data.view(), &data.y))
    }),
    Task::new("intervals", Size::TALL, |data| after(data, intervals)),
    Task::new("influence", Size::TALL, |data| {
        after(data, |fit, data| fit.influence(&data.view(), &data.y))
    }),
    Task::new("Breusch-Pagan", Size::TALL, |data| {
        after(data, |fit, data| fit.breusch_pagan(&data.view(), &data.y))
    }),
    Task::new("save and load", Size::SMALL, saved_and_loaded),
    Task::new("16 fits in the caller's pool", Size::TALL, in_a_pool)
        .within(1.3, &[("a thread's share, alone", share_on_one_thread)]),
];
