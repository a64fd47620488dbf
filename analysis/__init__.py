"""Statistics, the report, the audit of captions, and validation by training."""

from reelset.loaders.lazy import exports

__getattr__ = exports(
    __name__,
    {
        "report": "reporting",
        "audit": "auditing",
        "record_marks": "auditing",
        "frechet": "evaluation.frechet",
        "compare_captioners": "evaluation.captioners",
        "score": "evaluation.scoring",
        "train": "training.study",
    },
)
