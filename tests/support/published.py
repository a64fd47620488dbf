"""Looking at what has been published to the Hub stand-in."""

from datasets import load_dataset

from support.hub import Reply

REPO, TWIN = "owner/set", "owner/set-urls"


def streamed(repo_id, config="frame", **options):
    return list(load_dataset(repo_id, config, split="train", streaming=True, **options))


def text_of(hub, repo_id, path="README.md"):
    return hub.repos[repo_id].files()[path].data.decode()


def shards_in(files):
    return {path: blob.lfs for path, blob in files.items() if "/train/" in path}


def snapshot(hub):
    """All that a publication can change."""
    return {name: (r.private, r.gated, dict(r.refs), set(r.large)) for name, r in hub.repos.items()}


def cut_off(hub, when):
    """Serve requests up to and including the first for which `when` holds, as if the client died waiting for it."""
    dead = False

    def intercept(request, serve):
        nonlocal dead
        if not dead:
            reply, dead = serve(), when(request)
            if not dead:
                return reply
        return Reply({"error": "cut off"}, 418)

    hub.intercept = intercept


def restore(hub):
    hub.intercept = lambda request, serve: serve()
