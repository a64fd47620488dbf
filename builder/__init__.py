"""From sources to a dataset folder: extract, annotate, pack."""

# The public API. Each name is imported when it is first used.
lazy from reelset.builder.building import build as build
lazy from reelset.builder.captions.fetching import fetch_models as fetch_models
lazy from reelset.builder.captions.stage import caption as caption
lazy from reelset.builder.checkup import doctor as doctor
lazy from reelset.builder.decontaminating import decontaminate as decontaminate
lazy from reelset.builder.discovery.stage import discover as discover
lazy from reelset.builder.downloading import download as download
lazy from reelset.builder.duplicates.listing import copies as copies
lazy from reelset.builder.exporting import export as export
lazy from reelset.builder.filters.page import dropped as dropped
lazy from reelset.builder.inspection import status as status
lazy from reelset.builder.inspection import verify as verify
lazy from reelset.builder.rebuilding.stage import rebuild as rebuild
lazy from reelset.builder.recipe import Recipe as Recipe
lazy from reelset.builder.recipe import load_recipe as load_recipe
lazy from reelset.builder.samples import render_samples as render_samples
lazy from reelset.builder.scoring.stage import score as score
lazy from reelset.builder.subsetting import subset as subset
