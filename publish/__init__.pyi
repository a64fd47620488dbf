# The public API. Each name is imported when it is first used.
from .editing import edit_card as edit_card
from .publishing import publish as publish
from .purging import purge_history as purge_history
from .removal import remove_videos as remove_videos
from .requests import access_requests as access_requests
from .requests import answer_requests as answer_requests
