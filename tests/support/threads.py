"""Tiny models gain nothing from more threads, which spend minutes waiting for each other on a busy machine."""

from contextlib import contextmanager


@contextmanager
def single_threaded():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
