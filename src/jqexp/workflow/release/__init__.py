"""The unbinned release: unfolded jets with all their weights, from which results are made without the run."""
