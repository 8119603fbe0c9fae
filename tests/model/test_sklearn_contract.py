from sklearn.utils.estimator_checks import parametrize_with_checks

from afinn_torch import AFINNClassifier, AFINNRegressor
from afinn_torch.selection import SVMRFE


@parametrize_with_checks([AFINNClassifier(), AFINNRegressor(), SVMRFE(2)])
def test_contract(estimator, check):
    check(estimator)
