"""Requests for access to a gated dataset."""

from collections.abc import Sequence
from typing import Literal

from huggingface_hub.hf_api import AccessRequest

from reelset.builder.arguments import as_list
from reelset.loaders.errors import ReelsetError
from reelset.publish.patience import patiently
from reelset.publish.repository import Repository

Status = Literal["pending", "accepted", "rejected"]
STATUSES: tuple[Status, ...] = ("pending", "accepted", "rejected")
MAX_REASON = 200  # the Hub's limit


def access_requests(repo_id: str, statuses: Sequence[Status] = ("pending",)) -> list[AccessRequest]:
    return _listed(_gated(repo_id), as_list(statuses))


def answer_requests(
    repo_id: str, accept: Sequence[str] = (), reject: Sequence[str] = (), reason: str | None = None
) -> list[AccessRequest]:
    """Accept and reject requests by user name, and return them. Rejecting an accepted user ends their access."""
    accept, reject = as_list(accept), as_list(reject)
    answers: dict[str, Status] = {user.lower(): "accepted" for user in accept}
    if both := [user for user in reject if user.lower() in answers]:
        raise ReelsetError(f"{', '.join(both)} cannot be both accepted and rejected.")
    if reason and (not reject or len(reason) > MAX_REASON):
        raise ReelsetError(f"A reason goes with a rejection, and has at most {MAX_REASON} characters.")
    answers |= {user.lower(): "rejected" for user in reject}
    repo = _gated(repo_id)
    known = {request.username.lower(): request for request in _listed(repo, STATUSES) if request.username}
    if unknown := [user for user in answers if user not in known]:
        raise ReelsetError(f"{repo_id} has no request from {', '.join(unknown)}. No request was answered.")
    for user, status in answers.items():
        _answer(repo, known[user], status, reason)
    return [known[user] for user in answers]


def _gated(repo_id: str) -> Repository:
    repo = Repository(repo_id)
    if not repo.state().gate:
        raise ReelsetError(f"{repo_id} is not gated, so it has no access requests.")
    return repo


def _listed(repo: Repository, statuses: Sequence[Status]) -> list[AccessRequest]:
    return [each for status in statuses for each in repo.listed(getattr(repo.api, f"list_{status}_access_requests"))]


def _answer(repo: Repository, request: AccessRequest, status: Status, reason: str | None) -> None:
    tried = False

    def attempt() -> None:
        nonlocal tried
        # The Hub refuses an answer that it already has, and the reply to the first may have been lost.
        if tried and any(each.username == request.username for each in _listed(repo, [status])):
            return
        tried = True
        if status == "accepted":
            repo.api.accept_access_request(**repo.where, user=request.username)
        else:
            repo.api.reject_access_request(**repo.where, user=request.username, rejection_reason=reason)

    if request.status != status:
        patiently(attempt)
        request.status = status
