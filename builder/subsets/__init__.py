"""The steps of `subset`: split anew, choose rows, write them."""
