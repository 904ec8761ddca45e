//! The data that is timed, and the speed that is aimed for.

use std::fmt;

use linreg::MatrixView;
use linreg_tests::{Data, Synthetic};

/// How hard the data are to fit accurately: see [`Synthetic`]'s constructors of these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "Synthetic describes each")]
pub enum Difficulty {
    Easy,
    Typical,
    Hard,
}

/// How `x` is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Row after row.
    RowMajor,
    /// Column after column.
    ColumnMajor,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::RowMajor { "row-major" } else { "column-major" })
    }
}

/// A design in one layout, and its target.
#[derive(Clone, Debug)]
pub struct Workload {
    /// The cells of the design.
    pub x: Vec<f64>,
    /// The target.
    pub y: Vec<f64>,
    /// The design's width.
    pub ncols: usize,
    /// How `x` is stored.
    pub layout: Layout,
}

impl From<Data> for Workload {
    fn from(data: Data) -> Self {
        Self { ncols: data.ncols(), x: data.x, y: data.y, layout: Layout::RowMajor }
    }
}

impl Workload {
    /// The same data in both layouts, row-major first.
    pub fn both(difficulty: Difficulty, nrows: usize, ncols: usize) -> [Self; 2] {
        let recipe = match difficulty {
            Difficulty::Easy => Synthetic::easy,
            Difficulty::Typical => Synthetic::typical,
            Difficulty::Hard => Synthetic::hard,
        };
        let data = recipe(nrows, ncols).generate();
        let by_columns = Self {
            x: data.column_major().as_slice().to_vec(),
            y: data.y.clone(),
            ncols,
            layout: Layout::ColumnMajor,
        };
        [data.into(), by_columns]
    }

    /// The number of rows.
    pub fn nrows(&self) -> usize {
        self.y.len()
    }

    /// The distances to the next row and to the next column.
    pub fn strides(&self) -> (usize, usize) {
        match self.layout {
            Layout::RowMajor => (self.ncols, 1),
            Layout::ColumnMajor => (1, self.nrows()),
        }
    }

    /// `x`, for `linreg`.
    pub fn view(&self) -> MatrixView<'_> {
        let view = match self.layout {
            Layout::RowMajor => MatrixView::row_major,
            Layout::ColumnMajor => MatrixView::column_major,
        };
        view(&self.x, self.nrows(), self.ncols).expect("x is rectangular")
    }
}

/// How many times faster than each baseline the default fit aims to be.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The kind of data.
    pub difficulty: Difficulty,
    /// Rows and columns.
    pub shapes: &'static [(usize, usize)],
    /// Against the fastest bare normal equations.
    pub over_normal_equations: Option<f64>,
    /// Against the fastest QR solve.
    pub over_qr: f64,
}

pub(crate) const TALL: &[(usize, usize)] =
    &[(10_000, 20), (2_000_000, 5), (700_000, 13), (1_000_000, 20), (200_000, 100)];

/// The project's aims.
pub const TARGETS: [Target; 5] = [
    Target {
        difficulty: Difficulty::Easy,
        shapes: TALL,
        over_normal_equations: Some(2.0),
        over_qr: 15.0,
    },
    Target {
        difficulty: Difficulty::Typical,
        shapes: TALL,
        over_normal_equations: Some(1.0),
        over_qr: 8.0,
    },
    Target {
        difficulty: Difficulty::Hard,
        shapes: TALL,
        over_normal_equations: None,
        over_qr: 2.0,
    },
    Target {
        difficulty: Difficulty::Easy,
        shapes: &[(20_000, 1000)],
        over_normal_equations: Some(1.0),
        over_qr: 3.0,
    },
    Target {
        difficulty: Difficulty::Easy,
        shapes: &[(100, 5)],
        over_normal_equations: None,
        over_qr: 1.0,
    },
];
