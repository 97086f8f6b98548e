"""What a user's model and classifier are given, and what becomes of their metrics."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tapm.agents.metrics import Means
from tapm.analysis import load_run
from tapm.envs import UsageError, make_domain
from tapm.programs import Config, resume, run
from tapm.store.migrations.checkpoints import current_learner

SPIES = f"""
import sys
sys.path.append({str(ROOT / "examples")!r})
import numpy as np
from own_model import LatestModel, OneStrikeClassifier

class Model(LatestModel):
    def update(self, batch, affordable):
        super().update(batch, affordable)
        assert {{column.shape for column in (*batch, affordable)}} == {{(60,)}}
        self.table[1, 0, 0] += affordable.sum()  # no actor starts in state 0
        late = {{"grad/norm, late": np.float32(3)}} if self.table[1, 0, 0] > 500 else {{}}
        return {{"reward_loss": 1, "loss": 2, "seconds": -1, "rows": 4, **late}}

class Unmasked(OneStrikeClassifier):
    def update(self, batch):
        pass

class Masked(OneStrikeClassifier):
    def update(self, batch, mask):
        assert batch.size == len(mask) == 60
        self.score[0, 0] += mask.sum()
        return {{"loss": 5}}
"""


def spied_run(folder, classifier):
    (folder / "spies.py").write_text(SPIES)
    parts = {"model": f"{folder}/spies.py:Model", "classifier": f"{folder}/spies.py:{classifier}"}
    sizes = {"block_size": 50, "batch_size": 20, "steps": 1200, "eval_every": 300}
    return run(Config(runtime="inline", out=folder / "run", **parts, **sizes))


def test_a_classifier_that_takes_no_mask_is_refused_before_the_run(tmp_path):
    with pytest.raises(UsageError, match=r"must be update\(self, batch, mask\)"):
        spied_run(tmp_path, "Unmasked")
    assert not (tmp_path / "run").exists()


def test_batches_have_one_shape_and_each_row_counts_once(tmp_path):
    out = spied_run(tmp_path, "Masked")
    saved, log = np.load(max(out.glob("checkpoints/*.npz"))), load_run(out).learner
    assert saved["learner/model/table"][1, 0, 0] == log.transitions.iloc[-1] > 1000
    assert saved["learner/classifier/score"][0, 0] == 1 + log.transitions.iloc[-1]


def test_metrics_become_columns_and_curves_and_outlast_a_resume(tmp_path):
    out = resume(spied_run(tmp_path, "Masked"), steps=1500)
    log = pd.read_csv(out / "learner.csv")
    means = {"classifier_loss": 5, "model_loss": 2, "model_seconds": -1, "model_rows": 4}
    assert list(log.columns[-6:]) == ["seconds", *means, "grad/norm, late"]
    assert log[[*means, "reward_loss"]][1:].drop_duplicates().to_numpy().tolist() == [
        [5, 2, -1, 4, 1]
    ]
    assert log["grad/norm, late"].fillna(0).tolist() == [0, 0, 3, 3, 3, 3]
    assert (log.seconds >= 0).all()
    events = EventAccumulator(str(out / "tensorboard" / "learner")).Reload()
    curve = [(event.step, event.value) for event in events.Scalars("grad/norm, late/learner")]
    assert curve == [(steps, 3) for steps in (600, 900, 1200, 1500)]


def test_sums_carry_over_a_checkpoint_of_either_age():
    means, restored = Means(), Means()
    old = {"sums/rows": np.array(10), "sums/reward_loss": np.array(20.0)}
    means.restore(current_learner(old, make_domain("taxi").task))
    means.add({"reward_loss": 6, "rare": 1}, rows=30)
    restored.restore(means.save())
    assert restored.result() == {"reward_loss": 5, "rare": 1}
