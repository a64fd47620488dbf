import runpy
import sys
from pathlib import Path

import pytest
import torch

from reelset.loaders.columns import CONFIGS

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("config", CONFIGS)
def test_the_example_learns(varied, config, monkeypatch, capsys):
    script = EXAMPLES / f"{config.replace('-', '_')}.py"
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(
        sys, "argv", [str(script), str(varied["parquet"]), "--batch-size=12", "--workers=0", "--epochs=10"]
    )
    torch.manual_seed(0)
    runpy.run_path(str(script), run_name="__main__")
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert len(losses) == 10
    assert losses[-1] < 0.8 * losses[0]
