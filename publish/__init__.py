"""Publishing a dataset folder to the Hugging Face Hub, and looking after it there."""

from reelset.loaders.lazy import exports

__getattr__ = exports(
    __name__,
    {
        "access_requests": "requests",
        "answer_requests": "requests",
        "edit_card": "editing",
        "publish": "publishing",
        "purge_history": "purging",
        "remove_videos": "removal",
    },
)
