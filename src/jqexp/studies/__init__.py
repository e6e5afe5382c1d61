"""Named questions over samples and views."""
