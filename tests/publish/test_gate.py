import json

import pytest
from datasets.exceptions import DatasetNotFoundError

from reelset.loaders.columns import CONFIGS
from reelset.loaders.manifest import Manifest
from reelset.publish import publish
from support.cards import annotate, metadata, run_snippets
from support.hub import Reply, token
from support.published import REPO, TWIN, snapshot, streamed, text_of
from support.rows import rows

FLAGS = {"private": [], "manual": ["--gated"], "auto": ["--gated", "--auto-approve"], "public": ["--public"]}
SETTINGS = {"private": (True, False), "manual": (False, "manual"), "auto": (False, "auto"), "public": (False, False)}


def settings_of(hub, repo_id=REPO):
    return hub.repos[repo_id].private, hub.repos[repo_id].gated


def test_only_accepted_users_get_through_the_gate(reelset, ready, hub):
    reelset("publish", ready, REPO, "--gated")
    fields = metadata(text_of(hub, REPO))
    for term in ("personal", "Non-commercial", "redistribution", "re-identification", "surveillance", "Deletion"):
        assert term in fields["extra_gated_prompt"]
    assert fields["extra_gated_fields"]["Affiliation"] == "text"
    assert reelset("access", REPO) == "No pending requests.\n"

    hub.page_size = 1
    hub.ask_for_access(REPO, "guest", {"Affiliation": "A lab\x1b[2J\nother: accepted"})
    hub.ask_for_access(REPO, "other")
    for visitor in (False, token("guest")):
        with pytest.raises(DatasetNotFoundError, match="gated"):
            streamed(REPO, token=visitor)
    printed = reelset("access", REPO).splitlines()
    assert printed[0].startswith("guest: pending") and printed[1] == "  Affiliation: A lab [2J other: accepted"
    assert "no request from typo" in reelset("access", REPO, "--accept", "guest", "--accept", "typo", ok=False)
    assert hub.repos[REPO].requests["guest"][0] == "pending"

    for _ in range(2):
        reelset("access", REPO, "--accept", "Guest", "--reject", "other", "--reason", "No affiliation")
    assert len(streamed(REPO, token=token("guest"))) == Manifest.read(ready).rows("frame")
    listed = json.loads(reelset("access", REPO, "--all", "--json"))
    assert {each["username"]: each["status"] for each in listed} == {"guest": "accepted", "other": "rejected"}
    reelset("access", REPO, "--reject", "guest")
    assert hub.repos[REPO].requests["guest"][0] == "rejected"


def test_access_requests_need_a_gated_repository(reelset, hub):
    assert "no dataset owner/set" in reelset("access", REPO, ok=False)
    hub.add(REPO)
    assert "not gated" in reelset("access", REPO, ok=False)


@pytest.mark.parametrize("license, noted", [("cc-by-4.0", True), ("cc-by-nc-4.0", False)])
def test_a_licence_that_contradicts_the_default_terms_is_noted(captioned, license, noted):
    notices = publish(captioned, REPO, "manual", fields={"license": license}, dry_run=True).notices
    assert any("forbid commercial use" in notice for notice in notices) == noted


def test_users_replace_the_terms(reelset, ready, hub, tmp_path):
    (terms := tmp_path / "terms.md").write_bytes("\ufeffBe {{ kind }}.\r\n\r\n---\r\nCafé.\r\n".encode())
    reelset("publish", ready, REPO, "--gated", "--terms", terms)
    reelset("publish", ready, REPO, "--gated")
    assert metadata(text_of(hub, REPO))["extra_gated_prompt"] == "Be {{ kind }}.\n\n---\nCafé."
    assert "commercial" not in text_of(hub, REPO)
    terms.write_text("Café", encoding="utf-16")
    assert "UTF-8" in reelset("card", ready, "--terms", terms, ok=False)


@pytest.mark.parametrize("before", FLAGS)
@pytest.mark.parametrize("wanted", FLAGS)
def test_an_existing_repository_is_loosened_only_on_request(reelset, captioned, hub, before, wanted):
    reelset("publish", captioned, REPO, *FLAGS[before])
    command, unchanged = ["publish", captioned, REPO, *FLAGS[wanted]], snapshot(hub)
    if wanted == "private" != before:
        assert "would not be private" in reelset(*command, "--loosen", ok=False)
        assert snapshot(hub) == unchanged
        return
    if list(FLAGS).index(wanted) > list(FLAGS).index(before):
        assert "--loosen" in reelset(*command, ok=False)
        assert snapshot(hub) == unchanged
        command.append("--loosen")
    reelset(*command)
    assert settings_of(hub) == SETTINGS[wanted]
    assert ("extra_gated_prompt" in metadata(text_of(hub, REPO))) == (wanted in ("manual", "auto"))


def test_a_repository_that_its_owner_hid_stays_hidden(reelset, captioned, hub):
    reelset("publish", captioned, REPO, "--gated")
    hub.repos[REPO].private = True
    assert "--loosen" in reelset("publish", captioned, REPO, "--gated", ok=False)
    reelset("publish", captioned, REPO)
    assert settings_of(hub) == (True, "manual") and "extra_gated_prompt" in metadata(text_of(hub, REPO))


def test_only_an_empty_private_repository_opens_without_asking(reelset, captioned, hub):
    hub.add(REPO, private=True).put("plans.txt", b"secret")
    assert "--loosen" in reelset("publish", captioned, REPO, "--public", ok=False)
    hub.add(REPO, private=True)
    reelset("publish", captioned, REPO, "--public")
    assert settings_of(hub) == SETTINGS["public"]


@pytest.mark.parametrize("ignored, message", [("/settings", "did not make"), ("/auth-check", "made private")])
def test_no_shard_goes_behind_a_gate_that_does_not_hold(reelset, captioned, hub, ignored, message):
    hub.intercept = lambda request, serve: Reply({}) if request.path.endswith(ignored) else serve()
    assert message in reelset("publish", captioned, REPO, "--gated", ok=False)
    assert hub.repos[REPO].private and not hub.uploads


def test_the_twin_is_open_and_has_no_media(reelset, ready, hub):
    annotate(ready, ["audio"], column="transcript", model="lab/listener")
    annotate(ready, ["audio"], column="meta_owner")
    reelset("publish", ready, REPO, "--gated", "--open-twin", TWIN)
    assert (settings_of(hub), settings_of(hub, TWIN)) == (SETTINGS["manual"], SETTINGS["public"])
    withheld = {"audio", "image", "video", "transcript", "meta_owner"}
    for config in CONFIGS:
        expected = [{name: row[name] for name in row.keys() - withheld} for row in rows(ready, config)]
        assert sorted(streamed(TWIN, config, token=False), key=lambda row: (row["source"], row["id"])) == expected
    assert f"({hub.url}/datasets/{TWIN})" in text_of(hub, REPO) and f"({hub.url}/datasets/{REPO})" in text_of(hub, TWIN)
    assert "extra_gated_prompt" not in metadata(text_of(hub, TWIN))
    assert all(row["text"] for row in run_snippets(text_of(hub, TWIN)))


def test_the_twin_of_a_private_dataset_is_private(reelset, captioned, hub):
    reelset("publish", captioned, REPO, "--open-twin", TWIN)
    assert hub.repos[TWIN].private


def test_the_two_repositories_cannot_be_confused(reelset, captioned, hub):
    reelset("publish", captioned, REPO, "--gated", "--open-twin", TWIN)
    before = snapshot(hub)
    for arguments, message in [
        ([TWIN, "--public"], "must hold no media"),
        (["owner/new", "--public", "--open-twin", REPO, "--loosen"], "holds a dataset with media"),
        (["owner/new", "--public", "--open-twin", TWIN], f"is the open twin of {REPO}"),
        ([REPO, "--gated", "--open-twin", REPO.upper()], "of its own"),
        ([REPO, "--gated"], f"--open-twin {TWIN}"),
    ]:
        assert message in reelset("publish", captioned, *arguments, ok=False)
    assert snapshot(hub) == before
