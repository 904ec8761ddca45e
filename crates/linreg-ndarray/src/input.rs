//! ndarray's arrays and views, of one or two dimensions, as input.

use linreg_core::{DesignMatrix, KeyColumn, Loan, MatrixView, Number, Result};
use ndarray::{ArrayBase, ArrayRef, ArrayView2, Axis, Data, Ix1, Ix2};

use crate::Ndarray;

#[expect(unsafe_code, reason = "strided memory is not a slice")]
fn view<T: Number>(array: ArrayView2<'_, T>) -> MatrixView<'_> {
    let strides = (array.stride_of(Axis(0)), array.stride_of(Axis(1)));
    // SAFETY: an `ArrayView` borrows exactly these elements, for the same lifetime.
    unsafe { MatrixView::from_raw_parts(array.as_ptr(), array.dim(), strides) }
}

impl<T: Number> DesignMatrix<Ndarray> for ArrayRef<T, Ix2> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok(view(self.view()).into())
    }
}

impl<T: Number> DesignMatrix<Ndarray> for ArrayRef<T, Ix1> {
    fn lend(&self, _: &'static str) -> Result<Loan<'_>> {
        Ok(view(self.view().insert_axis(Axis(1))).into())
    }
}

impl<S: Data, D> DesignMatrix<Ndarray> for ArrayBase<S, D>
where
    ArrayRef<S::Elem, D>: DesignMatrix<Ndarray>,
{
    fn lend(&self, argument: &'static str) -> Result<Loan<'_>> {
        (**self).lend(argument)
    }
}

impl<T: Number> KeyColumn<Ndarray> for ArrayRef<T, Ix1> {}
impl<S: Data<Elem: Number>> KeyColumn<Ndarray> for ArrayBase<S, Ix1> {}
