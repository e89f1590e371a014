import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from smoothbayes.analyses.regression.lags import lag_basis, own_history


@given(st.integers(1, 60), st.data())
def test_the_basis_is_orthonormal_and_only_its_first_function_has_a_sum(lags, data):
    basis = lag_basis(lags, data.draw(st.integers(1, lags)))
    np.testing.assert_allclose(basis.T @ basis, np.eye(basis.shape[1]), atol=1e-5)
    np.testing.assert_allclose(basis[:, 0], lags**-0.5, atol=1e-5)


@given(st.integers(1, 40))
def test_history_sees_neither_the_present_nor_across_a_gap(history):
    values = np.arange(100, dtype=np.float32)[None]
    rows = np.arange(51, 100)
    means = own_history(values, rows, np.full(rows.size, 50), history)[0]
    assert (means < rows).all() and (means >= np.maximum(rows - history, 50)).all()
    np.testing.assert_array_equal(means[0], rows - 1)
