"""The experiments' layouts: names for the three ROOT readers, chosen by looking at the file."""
