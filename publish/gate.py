"""Who can read a repository. Restrictions come before any upload, and each is confirmed before it is relied on."""

from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from reelset.cards.release import GATES, Access, Release
from reelset.loaders.errors import ReelsetError
from reelset.publish.patience import patiently
from reelset.publish.repository import Repository, State

# From the strictest to the loosest.
READERS: dict[Access, str] = {
    "private": "only you, or your organisation",
    "manual": "those whose request you accept; anyone can read the card",
    "auto": "anyone with an account who accepts the terms; anyone can read the card",
    "public": "anyone",
}
NAMES = {"private": "private", "manual": "gated", "auto": "gated with automatic approval", "public": "public"}
_FLAGS = {"manual": "--gated", "auto": "--gated --auto-approve", "public": "--public"}


def check_change(repo: Repository, state: State, earlier: Release | None, wanted: Access, loosen: bool) -> None:
    """Refuse a publication that would reach more readers than the user can be taken to intend."""
    if wanted == "private":
        return check_private(repo, state)
    if loosen:
        return
    now = state.gate if state.gate and _is_looser(wanted, state.gate) else None
    if state.private and not _is_being_set_up(repo, earlier, wanted):
        now = "private"
    if now:
        raise ReelsetError(
            f"{repo.id} is {NAMES[now]}, and this would make it {NAMES[wanted]}, with all of its files and their "
            "history. Add --loosen if you mean that, or publish to a new repository."
        )


def check_private(repo: Repository, state: State) -> None:
    if not state.private:
        raise ReelsetError(
            f"{repo.id} is {NAMES[state.access]}, so an upload to it would not be private. "
            f"Add {_FLAGS[state.access]} to publish there, or name another repository."
        )


def restrict(repo: Repository, wanted: Access) -> None:
    """Make the repository at least as closed as it should end up."""
    state = repo.state()
    if wanted == "private":
        check_private(repo, state)
    elif wanted in GATES:
        if _is_looser(state.gate or "public", wanted):
            _set_gate(repo, wanted)
        if not state.private and _visitor_finds(repo) != "gate":
            raise ReelsetError(f"A visitor of {repo.id} does not meet its gate, so nothing was uploaded.")


def open_up(repo: Repository, wanted: Access) -> None:
    """Give the repository its final audience, and check that as an anonymous visitor."""
    if wanted == "private":
        return check_private(repo, repo.state())
    state = repo.state()
    if (state.gate or "public") != wanted:
        _set_gate(repo, wanted)
    if state.private:
        repo.call(repo.api.update_repo_settings, private=False)
    found = _visitor_finds(repo)
    if found == "files" and wanted in GATES:
        repo.call(repo.api.update_repo_settings, private=True)
        raise ReelsetError(f"A visitor could read {repo.id} without passing the gate, so it was made private.")
    if found != ("gate" if wanted in GATES else "files"):
        raise ReelsetError(f"A visitor does not find {repo.id} {NAMES[wanted]}. Check its settings on the Hub.")


def _is_looser(access: Access, than: Access) -> bool:
    return list(READERS).index(access) > list(READERS).index(than)


def _is_being_set_up(repo: Repository, earlier: Release | None, wanted: Access) -> bool:
    """Whether a private repository is new, or only private because this same publication was cut short."""
    if earlier:
        return earlier.access == wanted and not repo.tags()  # a publication ends with its tag
    return len(repo.call(repo.api.list_repo_commits)) <= 1


def _set_gate(repo: Repository, wanted: Access) -> None:
    repo.call(repo.api.update_repo_settings, gated=wanted if wanted in GATES else False)
    if (repo.state().gate or "public") != wanted:
        raise ReelsetError(f"The Hub did not make {repo.id} {NAMES[wanted]}. Check its settings on the Hub.")


def _visitor_finds(repo: Repository) -> str:
    def visit() -> str:
        try:
            repo.api.auth_check(**repo.where, token=False)
        except GatedRepoError:
            return "gate"
        except RepositoryNotFoundError:
            return "nothing"
        return "files"

    return patiently(visit)
