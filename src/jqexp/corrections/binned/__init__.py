"""Methods that unfold jets counted in cells of pT and one more variable."""
