"""Finding copies: stretches of two videos that agree over time, in picture and in sound."""
