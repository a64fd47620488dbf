"""Statistics, the report, the audit of captions, and validation by training."""

# The public API. Each name is imported when it is first used.
lazy from reelset.analysis.auditing import audit as audit
lazy from reelset.analysis.auditing import record_marks as record_marks
lazy from reelset.analysis.evaluation.captioners import compare_captioners as compare_captioners
lazy from reelset.analysis.evaluation.frechet import frechet as frechet
lazy from reelset.analysis.evaluation.scoring import score as score
lazy from reelset.analysis.reporting import report as report
lazy from reelset.analysis.training.study import train as train
