# The public API. Each name is imported when it is first used.
from .auditing import audit as audit
from .auditing import record_marks as record_marks
from .evaluation.captioners import compare_captioners as compare_captioners
from .evaluation.frechet import frechet as frechet
from .evaluation.scoring import score as score
from .reporting import report as report
from .training.study import train as train
