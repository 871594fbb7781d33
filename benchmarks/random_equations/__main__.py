"""`python -m benchmarks.random_equations [[FIRST] END]` lists each case."""

import sys

from benchmarks.random_equations import COUNT, outcome, summary

outcomes = []
for seed in range(*map(int, sys.argv[1:] or [COUNT])):
    outcomes.append(one := outcome(seed))
    print(
        f"{seed:4} {one.family:14} error {one.error:.1e} estimate {one.estimate:.1e} truth {one.slack:.0e} "
        f"{one.seconds:5.2f} s, residual {one.residual_share:4.0%}",
        *(f"WRONG {name}" for name in sorted(one.wrong)),
        *(f"doubts {name}" for name in sorted(one.doubted)),
        one.message,
        flush=True,
    )
print(summary(outcomes))
