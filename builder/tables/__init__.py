"""Tables of links or paths, as people save them."""
