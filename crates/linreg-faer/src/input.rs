//! faer's matrices and vectors as input.

use faer::{Col, ColMut, ColRef, Mat, MatMut, MatRef, Row, RowMut, RowRef};
use linreg_core::{DesignMatrix, KeyColumn, Loan, MatrixView, Number, Result};

use crate::Faer;

#[expect(unsafe_code, reason = "strided memory is not a slice")]
fn view<T: Number>(matrix: MatRef<'_, T>) -> MatrixView<'_> {
    let strides = (matrix.row_stride(), matrix.col_stride());
    // SAFETY: a `MatRef` borrows exactly these elements, for the same lifetime.
    unsafe { MatrixView::from_raw_parts(matrix.as_ptr(), matrix.shape(), strides) }
}

macro_rules! design_matrix {
    ($($type:ty),* => |$input:ident| $as_matrix:expr) => {
        $(impl<T: Number> KeyColumn<Faer> for $type {}

        impl<T: Number> DesignMatrix<Faer> for $type {
            fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
                let $input = self.as_ref();
                Ok(view($as_matrix).into())
            }
        })*
    };
}

design_matrix!(Mat<T>, MatRef<'_, T>, MatMut<'_, T> => |matrix| matrix);
design_matrix!(Col<T>, ColRef<'_, T>, ColMut<'_, T> => |column| column.as_mat());
design_matrix!(Row<T>, RowRef<'_, T>, RowMut<'_, T> => |row| row.as_mat());
