import numpy as np
import pytest

from pipeline.sources import ogb_features  # noqa: F401  (keeps ogb's import offline)
from train.metrics import score


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", ["ogbg-molhiv", "ogbg-moltox21", "ogbg-molpcba", "ogbg-molesol"])
def test_scores_agree_with_ogbs_evaluator(name, seed):
    from ogb.graphproppred import Evaluator

    evaluator, random = Evaluator(name), np.random.default_rng(seed)
    shape = 200, evaluator.num_tasks
    outputs = random.normal(size=shape).round(1)  # rounded, so that scores tie
    targets = outputs + random.normal(size=shape)
    if evaluator.eval_metric != "rmse":
        targets = (targets > 1).astype(float)
        targets[:, 1:2] = 0  # a task with one class is skipped
    targets[random.random(shape) < 0.3] = np.nan
    expected = evaluator.eval({"y_true": targets, "y_pred": outputs})[evaluator.eval_metric]
    assert score(evaluator.eval_metric, targets, outputs) == pytest.approx(expected, abs=1e-12)


def test_accuracy_and_the_other_errors():
    targets = np.array([[0], [2], [np.nan], [1]])
    assert score("acc", targets, np.eye(3)[[0, 2, 1, 0]]) == pytest.approx(2 / 3)
    assert score("acc", np.array([[0.0], [1], [1]]), np.array([[-1], [2], [-3]])) == pytest.approx(
        2 / 3
    )
    assert score("mae", targets, targets + 0.1) == pytest.approx(0.1)
    assert score("logmse", targets, targets + 0.1) == pytest.approx(-2)
