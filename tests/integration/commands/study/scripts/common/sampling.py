import numpy as np
from scripts.common.constants import OUTCOME_COUNT


def sample_success_rate(sample_size, bias, seed):
    return (np.random.default_rng(seed).random(sample_size) < 1 / OUTCOME_COUNT + bias).mean()
