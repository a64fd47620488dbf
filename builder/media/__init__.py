"""Reading and writing media. Only this package knows about time bases, rotation, pixel shape and colour."""
