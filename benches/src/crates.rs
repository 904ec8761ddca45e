//! Other regression crates, each given its own kind of matrix before the clock starts.

use crate::task::Rivals;

#[cfg(feature = "peers")]
mod calls {
    use anofox_regression::prelude::{OlsRegressor, Regressor, RidgeRegressor, SolverType};
    use linfa::traits::Fit;
    use linfa_ndarray::{Array1, Array2, ShapeBuilder};
    use linreg_tests::Data;
    use smartcore::linalg::basic::matrix::DenseMatrix;
    use smartcore::linear::linear_regression::{
        LinearRegression, LinearRegressionParameters, LinearRegressionSolverName,
    };
    use smartcore::linear::ridge_regression::{RidgeRegression, RidgeRegressionParameters};

    use crate::task::{Run, succeeds};

    /// These work on the columns' products however many there are, which takes minutes.
    fn if_tall<'a>(data: &Data, run: Run<'a>) -> Run<'a> {
        if data.ncols() < data.y.len() { run } else { Box::new(|| None) }
    }

    fn anofox<'a>(model: impl Regressor + 'a, data: &'a Data) -> Run<'a> {
        let x = anofox_faer::Mat::from_fn(data.y.len(), data.ncols(), |i, j| {
            data.x[i * data.ncols() + j]
        });
        let y = anofox_faer::Col::from_fn(data.y.len(), |i| data.y[i]);
        if_tall(data, succeeds(move || model.fit(&x, &y)))
    }

    pub fn anofox_least_squares(data: &Data) -> Run<'_> {
        anofox(
            OlsRegressor::builder()
                .compute_inference(false)
                .solve_method(SolverType::Cholesky)
                .build(),
            data,
        )
    }

    pub fn anofox_ridge(data: &Data) -> Run<'_> {
        anofox(
            RidgeRegressor::builder()
                .lambda(1.0)
                .compute_inference(false)
                .solve_method(SolverType::Cholesky)
                .build(),
            data,
        )
    }

    fn dense(data: &Data) -> DenseMatrix<f64> {
        DenseMatrix::new(data.y.len(), data.ncols(), data.column_major().as_slice().to_vec(), true)
            .expect("x is rectangular")
    }

    pub fn smartcore_least_squares(data: &Data) -> Run<'_> {
        let (x, by_qr) = (
            dense(data),
            LinearRegressionParameters::default().with_solver(LinearRegressionSolverName::QR),
        );
        succeeds(move || LinearRegression::fit(&x, &data.y, by_qr.clone()))
    }

    pub fn smartcore_ridge(data: &Data) -> Run<'_> {
        let x = dense(data);
        if_tall(
            data,
            succeeds(move || {
                RidgeRegression::fit(&x, &data.y, RidgeRegressionParameters::default())
            }),
        )
    }

    fn dataset(data: &Data) -> linfa::DatasetBase<Array2<f64>, Array1<f64>> {
        let x = Array2::from_shape_fn((data.y.len(), data.ncols()).f(), |(i, j)| {
            data.x[i * data.ncols() + j]
        });
        linfa::DatasetBase::new(x, Array1::from(data.y.clone()))
    }

    pub fn linfa_least_squares(data: &Data) -> Run<'_> {
        let dataset = dataset(data);
        succeeds(move || linfa_linear::LinearRegression::new().fit(&dataset))
    }

    pub fn linfa_elastic_net(ratio: f64, data: &Data) -> Run<'_> {
        let (dataset, model) =
            (dataset(data), linfa_elasticnet::ElasticNet::params().penalty(0.2).l1_ratio(ratio));
        if_tall(data, succeeds(move || model.fit(&dataset)))
    }
}

macro_rules! rivals {
    ($($list:ident: $($name:literal => $call:expr),*;)*) => {$(
        pub(crate) const $list: Rivals = &[$(#[cfg(feature = "peers")] ($name, $call)),*];
    )*};
}

rivals! {
    LEAST_SQUARES: "anofox-regression" => calls::anofox_least_squares,
        "smartcore" => calls::smartcore_least_squares, "linfa" => calls::linfa_least_squares;
    RIDGE: "anofox-regression" => calls::anofox_ridge, "smartcore" => calls::smartcore_ridge;
    LASSO: "linfa" => |data| calls::linfa_elastic_net(1.0, data);
    ELASTIC_NET: "linfa" => |data| calls::linfa_elastic_net(0.5, data);
}
