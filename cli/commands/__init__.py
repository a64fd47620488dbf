"""One module for each command, holding a click command of its name. They import their work only when run."""
