"""Is the Bernoulli variable unbiased?"""

from dataclasses import dataclass

from scripts.common.sampling import sample_success_rate


@dataclass(frozen=True)
class Parameters:
    sample_sizes: tuple[int, ...] = (1000, 4000)
    bias: float = 0.0
    seed_count: int = 8


def run(p, record):
    record.exact("trial_count", p.seed_count * sum(p.sample_sizes))
    success_rates = [
        [sample_success_rate(sample_size, p.bias, seed) for seed in range(p.seed_count)]
        for sample_size in p.sample_sizes
    ]
    record.statistical("success_rate", success_rates)
