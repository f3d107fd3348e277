"""The code that "What to use when" displays runs, and fits the model that it describes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kernelscale.report.study import Study
from scripts.what_to_use.present import build_selector_data, read_code_examples

RESULTS = Study(Path(__file__).parents[3]).read_results()
EXAMPLES = read_code_examples.derive(RESULTS)
SETUP_CODE = EXAMPLES.pop("setup").replace("2000", "700")
SHELL_COMMANDS = EXAMPLES.pop("saved-model")
MODELS = {model["name"]["en"]: model for model in reversed(build_selector_data.derive(RESULTS)[0][1])}


def run_example(code):
    namespace = {}
    exec(SETUP_CODE + code, namespace)
    return namespace


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_fits_an_accurate_model(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = run_example(EXAMPLES[name])
    assert namespace["model"].score(namespace["X"], namespace["y"]) > 0.8


@pytest.mark.parametrize("name", MODELS)
def test_selector_code_fits_an_accurate_model(name):
    namespace = run_example(MODELS[name]["code"])
    assert namespace["model"].score(namespace["X"], namespace["y"]) > 0.8


@pytest.mark.slow
def test_shell_example_predicts_new_rows(tmp_path):
    X, y = map(run_example("").get, "Xy")
    for name, rows in {"train.csv": np.c_[X, y][:150], "new.csv": X[150:]}.items():
        np.savetxt(tmp_path / name, rows, fmt="%g", delimiter=",")
    for command in SHELL_COMMANDS.splitlines():
        name, *arguments = command.split()
        output = subprocess.check_output([Path(sys.executable).with_name(name), *arguments], cwd=tmp_path)
    predictions = np.loadtxt(output.splitlines(), delimiter=",", skiprows=1, usecols=0)
    assert np.mean(predictions == y[150:]) > 0.8
