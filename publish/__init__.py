"""Publishing a dataset folder to the Hugging Face Hub, and looking after it there."""

# The public API. Each name is imported when it is first used.
lazy from reelset.publish.editing import edit_card as edit_card
lazy from reelset.publish.publishing import publish as publish
lazy from reelset.publish.purging import purge_history as purge_history
lazy from reelset.publish.removal import remove_videos as remove_videos
lazy from reelset.publish.requests import access_requests as access_requests
lazy from reelset.publish.requests import answer_requests as answer_requests
