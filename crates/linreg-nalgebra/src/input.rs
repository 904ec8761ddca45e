//! nalgebra's matrices, vectors and views as input.

use linreg_core::{DesignMatrix, KeyColumn, Loan, MatrixView, Number, Result};
use nalgebra::{Dim, Matrix, Storage};

use crate::Nalgebra;

impl<T: Number + nalgebra::Scalar, R: Dim, C: Dim, S: Storage<T, R, C>> DesignMatrix<Nalgebra>
    for Matrix<T, R, C, S>
{
    #[expect(unsafe_code, reason = "strided memory is not a slice")]
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        let (down, across) = self.strides();
        // SAFETY: `Storage` holds initialised elements at these strides while it is borrowed.
        Ok(unsafe {
            MatrixView::from_raw_parts(
                self.as_ptr(),
                self.shape(),
                (down as isize, across as isize),
            )
        }
        .into())
    }
}

impl<T, R, C, S> KeyColumn<Nalgebra> for Matrix<T, R, C, S> where Self: DesignMatrix<Nalgebra> {}
