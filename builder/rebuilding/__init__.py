"""A dataset's media again, from its twin without media."""
