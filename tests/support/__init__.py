"""Helpers that tests share."""

import pytest

pytest.register_assert_rewrite("support.render", "support.rows", "support.processes")
